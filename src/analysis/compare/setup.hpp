// What can change a run's times, other than its program.
#pragma once

#include <span>

#include "model/trace.hpp"

namespace clprof::analysis {

enum class Aspect : uint8_t { device, compute_units, driver, host, processes, profiler, sampling, steps };
std::string_view to_string(Aspect aspect);

// An aspect that the input does not tell is left out.
using Setup = std::map<Aspect, std::string>;
// `devices` are those that ran a command.
Setup setup_of(const model::Trace& trace, const std::set<const model::Device*>& devices, bool is_sampled);

struct Difference {
  Aspect aspect;
  std::string before, after;
};
// Each side has the setup of each of its runs.
std::vector<Difference> differences_between(std::span<const Setup> before, std::span<const Setup> after);

}  // namespace clprof::analysis
