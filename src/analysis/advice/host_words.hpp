#pragma once

#include "analysis/host/running.hpp"

namespace clprof::analysis {

// What samples say of some of the host's time, in the words of advice.
class HostWords {
 public:
  HostWords(const RunningTotals& totals, Time whole, Places& places);

  // Null if there are too few samples to name a line.
  const Place* line() const { return rows_.empty() ? nullptr : rows_[0].place; }
  // ", most of it in load at solver.py:12", or empty.
  std::string most() const;
  // These are sentences, each after a space, or empty.
  std::string evidence() const;
  std::string hint() const;

 private:
  std::vector<Running> rows_;
  Time whole_;
};

}  // namespace clprof::analysis
