#pragma once

#include <unordered_map>

#include "report/timeline/slices.hpp"

namespace clprof::report {

// A first look at a run, to plan its timeline: which tracks there are, and when things happen.
class Census final : public SliceVisitor {
 public:
  struct Track {
    TrackKey key;
    Time busy = 0;
    Time from = model::kNoTime;
    Time until = 0;
  };

  using SliceVisitor::SliceVisitor;

  // Only the first so many are told apart.
  static constexpr size_t kMostTracks = 100'000;

  const std::unordered_map<uint64_t, Track>& tracks() const { return tracks_; }
  bool has_uncounted(TrackType type) const { return has_uncounted_[static_cast<size_t>(type)]; }
  uint64_t slices() const { return slices_; }
  Time first_start() const { return first_start_; }
  Time last_end() const { return last_end_; }

  // About half of all slices start before this.
  Time middle() const;
  // How far from `centre` to go, on both sides, to pass about so many starts. Infinite if there are no
  // more.
  Time reach(Time centre, uint64_t slices) const;

 private:
  void slice(const Slice& slice) override;
  void sample(Time start);

  std::unordered_map<uint64_t, Track> tracks_;
  std::array<Track*, kTrackTypes> latest_{};
  std::array<bool, kTrackTypes> has_uncounted_{};
  uint64_t slices_ = 0;
  Time first_start_ = model::kNoTime;
  Time last_end_ = 0;
  std::vector<Time> starts_;  // of every `stride_`th slice
  uint64_t stride_ = 1;
};

}  // namespace clprof::report
