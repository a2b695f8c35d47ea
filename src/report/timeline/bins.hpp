#pragma once

#include "report/timeline/slices.hpp"

namespace clprof::report {

// Equal spans of the run's axis.
struct Grid {
  Time from = 0;
  Time width = 1;
  size_t count = 1;
};

// The slices of one track that are not kept one by one, added up over each span of a grid.
class Bins {
 public:
  struct Bin {
    double busy = 0;                    // the share of the span that slices cover; above 1 if they overlap
    uint64_t starts = 0;                // slices that start in it
    const model::Site* site = nullptr;  // of the longest slice that starts in it, or else of an earlier one
    Time longest = 0;
  };

  explicit Bins(Grid grid) : grid_(grid) {}

  void add(const model::Site& site, Time start, Time duration);

  // Calls `visit(index, bin)` for those that are not empty, in order.
  void each(auto&& visit) const {
    int64_t covering = 0;
    const model::Site* site = nullptr;
    for (size_t i = 0; i < cells_.size(); ++i) {
      const Cell& cell = cells_[i];
      covering += cell.change_in_covering;
      if (cell.site) site = cell.site;
      const double busy = static_cast<double>(covering) + cell.partly_busy / static_cast<double>(grid_.width);
      if (cell.starts != 0 || busy > 0) visit(i, Bin{busy, cell.starts, site, cell.longest});
    }
  }

 private:
  struct Cell {
    double partly_busy = 0;
    int64_t change_in_covering = 0;  // so that a slice costs the same, however many spans it covers whole
    uint64_t starts = 0;
    const model::Site* site = nullptr;
    Time longest = 0;
  };

  Grid grid_;
  std::vector<Cell> cells_;
};

}  // namespace clprof::report
