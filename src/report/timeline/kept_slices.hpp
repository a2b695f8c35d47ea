#pragma once

#include <unordered_map>

#include "report/timeline/bins.hpp"
#include "report/timeline/tracks.hpp"

namespace clprof::report {

// What the timeline holds, in bounded memory. That is every slice, if there is room. If not, it is the long
// slices, all those in a window around one time, and the others in bins.
class KeptSlices final : public SliceVisitor {
 public:
  struct Kept {
    const model::Site* site;
    Time start;
    Time duration;
    Time launched;  // when the call that made the command began, or kNoTime
    uint16_t track;
    uint16_t launch_track;
    uint16_t detail;  // its place in `details()`
  };
  // What a tooltip adds to the site.
  struct Detail {
    model::Shape shape;
    int32_t error = 0;
    bool never_returned = false;
    TrackKey track;  // only if its row has other tracks too

    bool operator==(const Detail&) const = default;
  };

  // A command that waited, and what for: each by its track and its start.
  struct Wait {
    Time start;
    Time awaited_start;
    uint16_t track;
    uint16_t awaited_track;
  };

  KeptSlices(const model::Model& model, const Census& census, Shifts shifts, Tracks& tracks, Grid grid,
             Time middle, size_t capacity, size_t most_details);

  // Moves slices to the bins until no more than so many are left.
  void keep_at_most(size_t most);
  void sort_by_track();

  const std::vector<Kept>& slices() const { return slices_; }
  // Those of commands in the window.
  const std::vector<Wait>& waits() const { return waits_; }
  bool lost_waits() const { return lost_waits_; }
  const Bins& bins(size_t track) const { return bins_[track]; }
  // The first is empty, and also stands for those that there was no room for.
  const std::vector<Detail>& details() const { return details_; }
  bool lost_details() const { return lost_details_; }
  uint64_t binned() const { return binned_; }
  // Once some are binned: all slices that start between these times are kept, and all longer than this.
  std::pair<Time, Time> window() const;
  Time longest_binned() const { return longest_binned_; }

 private:
  struct DetailHash {
    size_t operator()(const Detail& detail) const;
  };

  void slice(const Slice& slice) override;
  void dependency(const model::Dependency& dependency) override;
  bool is_long(Time duration) const { return duration > longest_binned_; }
  bool is_near(Time start) const { return std::abs(start - middle_) < reach_; }
  void bin(uint16_t track, const model::Site& site, Time start, Time duration);
  uint16_t index_of(const Detail& detail);

  Tracks& tracks_;
  size_t capacity_;
  size_t most_details_;
  Time middle_;
  Time reach_;
  Time longest_binned_;
  std::vector<Kept> slices_;
  std::vector<Wait> waits_;
  bool lost_waits_ = false;
  std::vector<Bins> bins_;
  uint64_t binned_ = 0;
  std::vector<Detail> details_{1};
  std::unordered_map<Detail, uint16_t, DetailHash> detail_indexes_{{Detail(), 0}};
  bool lost_details_ = false;
};

}  // namespace clprof::report
