// One run, in the terms in which it is compared.
#pragma once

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

// The durations of each kind of thing in a row, such as one kernel at one size.
using Strata = std::map<std::string, Series>;

struct Measure : Amount {
  Time sampling_error = 0;
  Strata strata;
  std::optional<Statement> statement;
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
  // These two are there only where they were asked for.
  std::optional<Measure> step;
  Measures causes;
  bool shares_cores = false;  // its device is the host's processor
  bool is_complete = true;
  std::string flaw;     // why it may have done only a part of its work; empty if it has done all
  std::string mishaps;  // such as "2 builds failed", which some programs have in every run; empty if none
  Notices notices;
};

struct Question {
  std::string by;  // a grouping's name, "step" or "cause"
  StepHint steps;
  bool has_several_runs = false;  // then steps and causes are measured too, and strata are not needed
};

// Reads the trace once. Throws Error if the rows are to be steps, and there are none.
MeasuredRun measure_run(model::Trace& trace, const std::string& name, const Question& question);

}  // namespace clprof::analysis
