#include "report/timeline/census.hpp"

#include "support/units.hpp"

namespace clprof::report {
namespace {

constexpr size_t kMostSamples = 1 << 16;

Time at_rank(std::vector<Time> values, size_t rank) {
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

}  // namespace

void Census::slice(const Slice& slice) {
  first_start_ = std::min(first_start_, slice.start);
  last_end_ = std::max(last_end_, slice.start + slice.duration);
  if ((slices_++ & (stride_ - 1)) == 0) sample(slice.start);

  const auto type = static_cast<size_t>(slice.track.type);
  Track*& track = latest_[type];
  if (!track || track->key.id != slice.track.id || track->key.process != slice.track.process) {
    if (tracks_.size() == kMostTracks && !tracks_.contains(slice.track.packed())) {
      has_uncounted_[type] = true;
      return;
    }
    track = &tracks_.try_emplace(slice.track.packed(), Track{slice.track}).first->second;
  }
  track->busy = saturating_add(track->busy, slice.duration);
  track->from = std::min(track->from, slice.start);
  track->until = std::max(track->until, slice.start + slice.duration);
}

void Census::sample(Time start) {
  if (starts_.size() == kMostSamples) {
    for (size_t i = 0; i < kMostSamples / 2; ++i) starts_[i] = starts_[2 * i];
    starts_.resize(kMostSamples / 2);
    stride_ *= 2;
  }
  starts_.push_back(start);
}

Time Census::middle() const { return starts_.empty() ? 0 : at_rank(starts_, starts_.size() / 2); }

Time Census::reach(Time centre, uint64_t slices) const {
  const uint64_t samples = slices / stride_ + 1;
  if (samples >= starts_.size()) return model::kNoTime;
  std::vector<Time> distances = starts_;
  for (Time& each : distances) each = std::abs(each - centre);
  return at_rank(std::move(distances), samples) + 1;
}

}  // namespace clprof::report
