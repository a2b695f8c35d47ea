#pragma once

#include <unordered_map>

#include "report/source_lines.hpp"

namespace clprof::report {

// What the timeline says of each site. Sites that read the same share a label. When there is no room for all,
// those with the least time are told only by their kind.
class Labels {
 public:
  void weigh(const model::Site& site, model::Time time) { sites_[&site].weight += static_cast<double>(time); }
  // Call once, after all weighing. Gives `texts`, and `labels` and `callers`, whose words are places in
  // those.
  Json choose(const model::Model& model, size_t bytes, SourceLines& sources, Omissions& omissions);
  int64_t index_of(const model::Site& site) const { return sites_.at(&site).label; }

 private:
  struct Entry {
    double weight = 0;
    int64_t label = 0;
  };

  std::unordered_map<const model::Site*, Entry> sites_;
};

}  // namespace clprof::report
