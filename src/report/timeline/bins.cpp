#include "report/timeline/bins.hpp"

namespace clprof::report {

void Bins::add(const model::Site& site, Time start, Time duration) {
  if (cells_.empty()) cells_.resize(grid_.count);
  const Time limit = grid_.width * static_cast<Time>(grid_.count);
  const Time from = std::clamp<Time>(start - grid_.from, 0, limit - 1);
  const Time until = std::min(from + duration, limit);
  const Time first = from / grid_.width, first_end = (first + 1) * grid_.width;

  Cell& cell = cells_[first];
  if (cell.starts++ == 0 || duration > cell.longest) {
    cell.site = &site;
    cell.longest = duration;
  }
  cell.partly_busy += static_cast<double>(std::min(until, first_end) - from);
  if (until <= first_end) return;
  const Time last = (until - 1) / grid_.width;
  ++cells_[first + 1].change_in_covering;
  --cells_[last].change_in_covering;
  cells_[last].partly_busy += static_cast<double>(until - last * grid_.width);
}

}  // namespace clprof::report
