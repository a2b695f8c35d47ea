// Records two commands in turn, again and again.
#pragma once

#include <chrono>
#include <functional>

#include "analysis/compare/diff.hpp"

namespace clprof::launch {

struct Trials {
  std::array<std::string, 2> commands;  // the old and the new, for the shell
  std::string folder;                   // for the logs; it must be empty, or not exist
  std::optional<size_t> runs;           // a side; with none, until the answer is clear
  std::chrono::nanoseconds most_time{};
  std::string by;
  std::optional<double> limit;
  std::function<analysis::MeasuredRun(const std::vector<std::string>& logs, const std::string& name)> measure;
};

struct TrialsResult {
  std::optional<analysis::Diff> diff;  // none if it was interrupted before each side had a run
  int interruption = 0;                // the signal, which the caller must raise again
};

// Throws Error if a command fails, or leaves no log.
TrialsResult compare(const Trials& trials);

}  // namespace clprof::launch
