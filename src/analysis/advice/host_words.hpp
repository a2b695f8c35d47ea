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
  // The thread hardly ran, so no change to its code would help.
  bool was_held() const { return held_.time > whole_ - whole_ / 5; }
  std::string hint_on_line() const;

  std::vector<Running> rows_;
  Running held_;  // the largest time that is no line's
  Time whole_;
};

}  // namespace clprof::analysis
