#pragma once

#include <unordered_set>

#include "model/events.hpp"
#include "support/external_sorter.hpp"

namespace clprof::exports::timeline {

// An arrow for each dependency. It gives each slice its ends of them, as the slices come by in order of
// start.
class WaitArrows {
 public:
  // A barrier's wait is also that of the work behind it, which gets the arrow. Viewers drop one that runs
  // back in time.
  void add(const model::Dependency& dependency) {
    const auto& [waiting, awaited, over] = dependency;
    if (waiting.site->kind == model::Kind::marker || awaited.start >= waiting.start) return;
    ends_.add({awaited.site, awaited.start, next_id_, true});
    ends_.add({waiting.site, waiting.start, next_id_++, false});
  }

  struct Ids {
    std::vector<uint64_t> waits;
    std::vector<uint64_t> waiters;
  };

  Ids of_slice(const model::Site& site, model::Time start) {
    std::erase_if(due_, [&](const End& end) { return end.start < start; });
    ends_.drain_while([&](model::Time time) { return time <= start; },
                      [&](const End& end) { due_.push_back(end); });
    Ids ids;
    std::erase_if(due_, [&](const End& end) {
      if (end.site != &site || end.start != start) return false;
      // A filter may have left out the slice that an arrow comes from.
      if (end.is_tail ? begun_.insert(end.id).second : begun_.erase(end.id) != 0)
        (end.is_tail ? ids.waiters : ids.waits).push_back(end.id);
      return true;
    });
    return ids;
  }

 private:
  struct End {
    const model::Site* site;
    model::Time start;
    uint64_t id;
    bool is_tail;
  };
  struct Start {
    model::Time operator()(const End& end) const { return end.start; }
  };

  uint64_t next_id_ = uint64_t{1} << 48;  // clear of those from launches
  ExternalSorter<End, Start> ends_{4 << 20};
  std::vector<End> due_;
  std::unordered_set<uint64_t> begun_;
};

}  // namespace clprof::exports::timeline
