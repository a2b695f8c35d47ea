// Tells a change from noise.
#pragma once

#include <span>

#include "analysis/compare/operator_pairs.hpp"

namespace clprof::analysis {

// What is shown to change by less is the same, unless the user has set a lower limit. In percent.
inline constexpr double kUsualLimit = 5;

enum class Verdict : uint8_t { same, slower, faster, inconclusive, added, removed };
std::string_view to_string(Verdict verdict);

struct Change {
  std::string name;
  std::string old_name;  // if an edit has moved it
  Amount before;         // the mean of a side's runs
  Amount after;
  std::optional<Time> noise;  // half the width of the 95% interval
  Verdict verdict = Verdict::same;
  std::string would_settle;              // if it is inconclusive
  std::optional<PairedKernels> kernels;  // if the row pairs them by their operator

  Time change() const { return after.total - before.total; }
  std::optional<double> percent() const;
  // The interval, in percent.
  std::optional<std::pair<double, double>> range() const;
  bool is_proven() const { return verdict == Verdict::slower || verdict == Verdict::faster; }
  bool is_estimate() const { return before.is_estimate || after.is_estimate; }
};

// How changes are judged.
struct Judge {
  std::optional<double> limit;  // in percent
  bool are_paired = false;
  bool is_sequential = false;  // more runs follow if the answer is not clear, so alpha is shared among them
  bool shares_cores = false;

  // A null measure is a run without that row. `stake` is this change's share of all the false alarms that are
  // allowed.
  Change operator()(std::string name, std::span<const Measure* const> before,
                    std::span<const Measure* const> after, double stake) const;
};

}  // namespace clprof::analysis
