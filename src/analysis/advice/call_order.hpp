// Which calls come before and after each other one, in the steady state.
#pragma once

#include <functional>
#include <unordered_map>

#include "analysis/replay/labels.hpp"

namespace clprof::analysis {

class CallOrder {
 public:
  enum Direction : uint8_t { kBack, kOn };
  using Test = std::function<bool(const model::Site&)>;
  struct Ways {
    std::vector<const model::Site*> between, ends;
    double share = 0;  // of the first site's calls that come to one of the ends
  };

  explicit CallOrder(const Labels& labels);

  // Follows the calls from a site, through a few of which `may_pass` holds, to those of which `is_end` does.
  Ways follow(const model::Site& from, Direction direction, const Test& may_pass, const Test& is_end) const;

 private:
  // The order of addresses would differ from run to run.
  struct ByIndex {
    bool operator()(const model::Site* one, const model::Site* other) const {
      return one->index < other->index;
    }
  };
  using Shares = std::map<const model::Site*, double, ByIndex>;

  std::array<std::unordered_map<const model::Site*, Shares>, 2> neighbours_;
};

}  // namespace clprof::analysis
