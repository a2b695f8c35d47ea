// Two versions of a program, side by side.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace clprof::analysis {

struct Diff {
  std::string by;
  std::array<std::string, 2> sides;  // what the user called them
  std::array<size_t, 2> runs{};
  std::optional<double> limit;          // in percent
  std::vector<Difference> differences;  // other than in the program
  std::vector<Change> rows;             // real changes first, and the largest of each first
  Change whole;                         // all device time, or by step the median step
  Change device;
  bool is_of_imports = false;                              // which often hold only a part of their run
  std::optional<Change> wall;                              // none if a log has no timestamps
  std::optional<std::pair<int64_t, int64_t>> peak_memory;  // the highest of each side's runs
  std::optional<Change> step;
  std::vector<Change> causes;   // with several runs only
  bool is_interrupted = false;  // more runs were to come
  bool is_complete = true;
  // Names a run that failed or was cut short, and says how. Then no total has a verdict.
  std::string flaw;

  // With a limit: what is over it, what may be, and why the runs cannot be held to one, if so.
  std::vector<Change> regressions;
  std::vector<Change> undecided;
  std::string refusal;

  bool has_several_runs() const { return runs[0] + runs[1] > 2; }
  bool differs_in(Aspect aspect) const {
    return std::ranges::count(differences, aspect, &Difference::aspect) != 0;
  }
  bool passes() const { return regressions.empty() && undecided.empty() && refusal.empty(); }
  // More runs would not change what the user does next.
  bool is_clear() const;
};

struct Side {
  std::string name;
  std::vector<MeasuredRun> runs;  // in the order of their starts; not empty
};

// With `is_sequential`, the caller goes on recording until the answer is clear.
Diff diff(Side before, Side after, const std::string& by, std::optional<double> limit,
          bool is_sequential = false);

}  // namespace clprof::analysis
