// One run, in the terms in which it is compared.
#pragma once

#include "analysis/compare/setup.hpp"
#include "analysis/steps/steps.hpp"
#include "support/notice.hpp"

namespace clprof::analysis {

using model::Time;

struct Amount {
  uint64_t calls = 0;
  Time total = 0;
  bool is_estimate = false;
};

// What is known of the code of a row, to find it again after an edit.
struct Statement {
  std::string file;
  std::string function;
  std::string text;
  std::set<std::string> work;  // the names of its commands
  uint32_t line = 0;
};

// A kernel, and the PyTorch operators that it was launched in.
struct Launcher {
  std::string kernel;
  std::string operators;

  bool operator<(const Launcher& other) const {
    return std::tie(kernel, operators) < std::tie(other.kernel, other.operators);
  }
};

struct Measure : Amount {
  Time sampling_error = 0;
  // The replicates, for when a side has only this run.
  Series steps;  // its time in each step after warm-up
  Series launches;
  bool is_median = false;   // `total` is the median step
  bool is_on_host = false;  // it includes time on the host's cores, whatever the device
  std::optional<Statement> statement;
  std::optional<Launcher> launcher;

  // `other` is of the same run.
  void absorb(const Measure& other);
};
// Names lose what differs between any two runs: process ids, and the folder that the program ran in.
using Measures = std::map<std::string, Measure>;

// It needs its trace no longer.
struct MeasuredRun {
  std::string name;
  uint64_t start = 0;  // since the Unix epoch
  Measures rows;
  Measure device;
  Measure wall;                        // no calls if it is not known
  std::optional<int64_t> peak_memory;  // of its fullest device
  bool is_imported = false;
  // Of the whole command, with the processes that left no log. Only `compare` can measure it.
  std::optional<Time> command_time;
  bool is_excerpt = false;  // a filter has picked a span or some ranks
  std::optional<Measure> step;
  bool are_steps_inferred = false;
  Measures causes;  // only with several runs
  Setup setup;
  bool shares_cores = false;  // its device is the host's processor
  bool is_complete = true;
  std::string flaw;     // why it may have done only a part of its work; empty if it has done all
  std::string mishaps;  // such as "2 builds failed", which some programs have in every run; empty if none
  Notices notices;
};

struct Question {
  std::string by;  // a grouping's name, "step" or "cause"
  StepHint steps;
  bool has_several_runs = false;  // then causes are measured too, and a run needs no replicates
};

// Throws Error if the rows are to be steps, and there are none.
MeasuredRun measure_run(model::Trace& trace, const std::string& name, const Question& question);

}  // namespace clprof::analysis
