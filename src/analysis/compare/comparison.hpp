// Compares two runs, and tells a change from noise.
#pragma once

#include "analysis/compare/noise.hpp"
#include "analysis/steps/steps.hpp"

namespace clprof::analysis {

struct Measure {
  uint64_t calls = 0;
  Time total = 0;
  Noise noise;
  bool is_estimate = false;
};

// One run, in the terms in which it is compared.
struct Measures {
  std::map<std::string, Measure> rows;
  std::string whole_name;
  Measure whole;
};

// Names lose what differs between any two runs: process ids, and the folder that the program ran in.
Measures measure_groups(const model::Model& model, const Grouping& grouping,
                        const std::vector<SummaryRow>& rows, const std::map<std::string, Noise>& noise);
// Of wall time.
Measures measure_steps(const Steps& steps);

enum class Verdict : uint8_t { same, slower, faster, added, removed };
std::string_view to_string(Verdict verdict);

struct Change {
  std::string name;
  Measure before;
  Measure after;
  Time noise = 0;  // a change of no more than this is none
  Verdict verdict = Verdict::same;

  Time change() const { return after.total - before.total; }
  std::optional<double> percent() const;
  bool is_estimate() const { return before.is_estimate || after.is_estimate; }
};

struct Comparison {
  std::vector<Change> rows;  // real changes first, and the largest of each first
  Change whole;

  // Those that are slower by more than `percent`. A row must also have lost a hundredth of all rows' time.
  std::vector<const Change*> regressions(double percent) const;
};

Comparison compare(const Measures& before, const Measures& after);

}  // namespace clprof::analysis
