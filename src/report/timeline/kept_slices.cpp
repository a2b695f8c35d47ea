#include "report/timeline/kept_slices.hpp"

namespace clprof::report {

KeptSlices::KeptSlices(const model::Model& model, const Census& census, Shifts shifts, Tracks& tracks,
                       Grid grid, Time middle, size_t capacity, size_t most_details)
    : SliceVisitor(model, std::move(shifts)),
      tracks_(tracks),
      capacity_(capacity),
      most_details_(std::min<size_t>(most_details, UINT16_MAX)),
      middle_(middle),
      reach_(census.slices() <= capacity ? model::kNoTime : census.reach(middle, capacity / 2)),
      longest_binned_(grid.width),
      bins_(tracks.size(), Bins(grid)) {}

void KeptSlices::slice(const Slice& slice) {
  const uint16_t track = tracks_.index_of(slice.track);
  if (track == Tracks::kNone) return;
  if (!is_long(slice.duration) && !is_near(slice.start))
    return bin(track, *slice.site, slice.start, slice.duration);

  Kept kept{slice.site, slice.start, slice.duration, model::kNoTime, track, Tracks::kNone};
  const TrackKey among_others = tracks_.is_shared(track) ? slice.track : TrackKey();
  if (const model::Command* const command = slice.command) {
    if (command->call_start != model::kNoTime)
      kept.launched = command->call_start + (slice.start - command->start);
    kept.launch_track = tracks_.index_of({slice.site->process, TrackType::calls, command->thread});
    kept.detail = index_of({.shape = command->shape, .track = among_others});
  } else {
    kept.detail = index_of({.error = slice.call->error,
                            .never_returned = slice.call->end == model::kNoTime,
                            .track = among_others});
  }
  slices_.push_back(kept);
  if (slices_.size() > capacity_) keep_at_most(capacity_ / 2);
}

void KeptSlices::dependency(const model::Dependency& dependency) {
  const auto track_of = [this](const model::Dependency::Side& side) {
    const model::Site& site = *side.site;
    return tracks_.index_of(site.queue ? queue_track(site)
                                       : TrackKey{site.process, TrackType::calls, side.thread});
  };
  const Time shift = shifts().of(*dependency.waiting.site->process);
  const Wait wait{dependency.waiting.start + shift, dependency.awaited.start + shift,
                  track_of(dependency.waiting), track_of(dependency.awaited)};
  if (!is_near(wait.start) || wait.track == Tracks::kNone || wait.awaited_track == Tracks::kNone) return;
  if (waits_.size() < capacity_) return waits_.push_back(wait);
  lost_waits_ = true;
}

void KeptSlices::keep_at_most(size_t most) {
  if (slices_.size() <= most) return;
  // Long slices get up to a quarter of the room, and the window gets the rest.
  const auto past_longest = slices_.begin() + most / 4;
  std::ranges::nth_element(slices_, past_longest, std::greater(), &Kept::duration);
  longest_binned_ = std::max(longest_binned_, past_longest->duration);
  const auto first_short =
      std::partition(slices_.begin(), past_longest, [&](const Kept& each) { return is_long(each.duration); });

  const auto distance = [&](const Kept& each) { return std::abs(each.start - middle_); };
  const auto past_nearest = slices_.begin() + most;
  std::ranges::nth_element(first_short, past_nearest, slices_.end(), {}, distance);
  reach_ = std::min(reach_, distance(*past_nearest));
  const auto first_far =
      std::partition(first_short, slices_.end(), [&](const Kept& each) { return is_near(each.start); });

  for (auto each = first_far; each != slices_.end(); ++each)
    bin(each->track, *each->site, each->start, each->duration);
  slices_.erase(first_far, slices_.end());
  std::erase_if(waits_, [&](const Wait& each) { return !is_near(each.start); });
}

void KeptSlices::sort_by_track() {
  std::ranges::sort(slices_, {}, [](const Kept& each) {
    return std::tuple(each.track, each.start, -each.duration, each.site->index);
  });
}

std::pair<Time, Time> KeptSlices::window() const {
  const Time reach = std::min(reach_, model::kLongestRun);
  return {middle_ - reach, middle_ + reach};
}

void KeptSlices::bin(uint16_t track, const model::Site& site, Time start, Time duration) {
  bins_[track].add(site, start, duration);
  ++binned_;
}

uint16_t KeptSlices::index_of(const Detail& detail) {
  if (const auto known = detail_indexes_.find(detail); known != detail_indexes_.end()) return known->second;
  if (details_.size() >= most_details_) {
    lost_details_ = true;
    return 0;
  }
  details_.push_back(detail);
  return detail_indexes_[detail] = static_cast<uint16_t>(details_.size() - 1);
}

size_t KeptSlices::DetailHash::operator()(const Detail& detail) const {
  const model::Shape& shape = detail.shape;
  size_t hash = shape.bytes + shape.dynamic_shared + static_cast<size_t>(detail.error) + detail.track.id;
  for (size_t axis = 0; axis < 3; ++axis)
    hash = (hash * 8191 + shape.global[axis]) * 8191 + shape.block[axis];
  return hash;
}

}  // namespace clprof::report
