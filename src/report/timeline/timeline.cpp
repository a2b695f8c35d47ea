#include "report/timeline/timeline.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/timeline/labels.hpp"
#include "report/timeline/packed_numbers.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

// How many bytes of the page pay for one of each. A slice really takes about 14, and a bin about 10.
constexpr size_t kBytesPerSlice = 25, kBytesPerBin = 60, kBytesPerTrack = 40'000, kBytesPerDetail = 2500;
constexpr size_t kBytesPerStretch = 250;  // of the critical path
constexpr size_t kFewestTracks = 16, kMostTracks = 1000, kMostBinsOfTrack = 50'000;
constexpr size_t kLabelsShare = 12;
// A bin's busy share is stored in these parts of the whole.
constexpr double kFullBin = 100;

// When something was recorded, within the filter's times, and when anything that it keeps went on.
std::pair<Time, Time> span_of(const model::Trace& trace, const Census& census, const Shifts& shifts) {
  const auto recorded = trace.recorded_until(census.last_end()).intervals();
  const Time from =
      std::min(recorded.empty() ? model::kNoTime : recorded.front().first, census.first_start());
  if (from == model::kNoTime) return {0, 1};
  const Time until = std::max(recorded.empty() ? 0 : recorded.back().second, census.last_end());
  const auto [earlier, later] = shifts.range();
  return {from + earlier, std::max(std::min(until, trace.filter().work_until()), from + 1) + later};
}

Grid grid_over(std::pair<Time, Time> span, size_t bins) {
  const Time length = span.second - span.first, width = length / static_cast<Time>(bins) + 1;
  return {span.first, width, static_cast<size_t>(length / width + 1)};
}

std::string sizes(const auto& axes) {
  size_t used = axes.size();
  while (used > 1 && axes[used - 1] <= 1) --used;
  return fmt::format("{}", fmt::join(axes.begin(), axes.begin() + used, " × "));
}

Json detail_as_json(const KeptSlices::Detail& detail, const Tracks& tracks) {
  Json json = Json::object();
  if (detail.shape.global[0] != 0) json["global"] = sizes(detail.shape.global);
  if (detail.shape.block[0] != 0) json["block"] = sizes(detail.shape.block);
  if (detail.shape.bytes != 0) json["bytes"] = detail.shape.bytes;
  if (detail.error != 0) json["error"] = detail.error;
  if (detail.never_returned) json["never_returned"] = true;
  if (detail.track.process) json["on"] = tracks.name_of(detail.track);
  return json;
}

std::string pack(std::span<const KeptSlices::Kept> slices, Time from, const Labels& labels) {
  PackedNumbers numbers;
  for (const KeptSlices::Kept& slice : slices) {
    numbers.add({std::max<Time>(slice.start - std::exchange(from, slice.start), 0), slice.duration,
                 labels.index_of(*slice.site), slice.detail});
    if (slice.launch_track == Tracks::kNone || slice.launched > slice.start) {
      numbers.add({0});
    } else {
      numbers.add({slice.launch_track + 1, slice.start - slice.launched});
    }
  }
  return numbers.base64();
}

std::string pack(std::vector<KeptSlices::Wait> waits, Time from) {
  std::ranges::sort(waits, {}, &KeptSlices::Wait::start);
  PackedNumbers numbers;
  for (const auto& [start, awaited_start, track, awaited_track] : waits) {
    if (awaited_start <= start && start >= from)
      numbers.add({start - std::exchange(from, start), track, start - awaited_start, awaited_track});
  }
  return numbers.base64();
}

std::string pack(const Bins& bins, const Labels& labels) {
  PackedNumbers numbers;
  size_t previous = 0;
  bins.each([&](size_t index, const Bins::Bin& bin) {
    numbers.add({static_cast<int64_t>(index - std::exchange(previous, index)),
                 std::lround(std::min(bin.busy, 1.0) * kFullBin), static_cast<int64_t>(bin.starts),
                 labels.index_of(*bin.site), bin.longest});
  });
  return numbers.base64();
}

Json path_as_json(const KeptPath& path, Time from, Tracks& tracks) {
  PackedNumbers numbers;
  for (const auto& [start, end, track, cause] : path.stretches) {
    if (end <= from) continue;
    const Time shown_start = std::max(start, from);
    const uint16_t queue = track.type == TrackType::queue ? tracks.index_of(track) : Tracks::kNone;
    numbers.add({shown_start - std::exchange(from, end), end - shown_start, static_cast<int64_t>(cause),
                 static_cast<int64_t>(track.process->index), queue == Tracks::kNone ? 0 : queue + 1});
  }
  Json causes = Json::array();
  for (size_t cause = 0; cause < analysis::kCauses; ++cause)
    causes.push_back(analysis::to_string(static_cast<analysis::Cause>(cause)));
  return {{"causes", causes}, {"stretches", numbers.base64()}};
}

}  // namespace

Timeline::Plan Timeline::plan(const model::Trace& trace, model::Timeline& events, const Census& census,
                              const analysis::Graph& graph, const analysis::Steps& steps, size_t page_bytes) {
  Plan plan{choose_opening(steps, census), Shifts(trace.model(), events, steps.process)};
  plan.path = keep_path(trace, graph, plan.shifts, plan.opening.middle, page_bytes / kBytesPerStretch);
  return plan;
}

Timeline::Timeline(const model::Trace& trace, model::Timeline& events, const Census& census, Plan plan,
                   size_t page_bytes)
    : model_(trace.model()),
      page_bytes_(page_bytes),
      plan_(std::move(plan)),
      span_(span_of(trace, census, plan_.shifts)),
      tracks_(trace.model(), census, std::clamp(page_bytes / kBytesPerTrack, kFewestTracks, kMostTracks)),
      grid_(grid_over(span_, std::min(page_bytes / kBytesPerBin / std::max<size_t>(tracks_.size(), 1),
                                      kMostBinsOfTrack))),
      kept_(trace.model(), census, plan_.shifts, tracks_, grid_, plan_.opening.middle,
            page_bytes / kBytesPerSlice, page_bytes / kBytesPerDetail) {
  events.play<kStreams>("Drawing", model::into(kept_));
}

Json Timeline::finish(size_t bytes, SourceLines& sources, Omissions& omissions) {
  tracks_.add_omissions(omissions);
  for (;;) {
    Omissions more;
    Json json = as_json(sources, more);
    if (serialized(json).size() <= bytes || kept_.slices().empty()) {
      omissions.insert(omissions.begin(), more.begin(), more.end());
      return json;
    }
    kept_.keep_at_most(kept_.slices().size() / 2);
  }
}

Json Timeline::as_json(SourceLines& sources, Omissions& omissions) {
  kept_.sort_by_track();
  Labels labels;
  for (const KeptSlices::Kept& slice : kept_.slices()) labels.weigh(*slice.site, slice.duration);
  for (size_t track = 0; track < tracks_.size(); ++track)
    kept_.bins(track).each([&](size_t, const Bins::Bin& bin) { labels.weigh(*bin.site, bin.longest); });

  Json json = {{"from_ns", span_.first}, {"until_ns", span_.second}, {"bin_ns", grid_.width}};
  if (kept_.binned() != 0) {
    const Time from = std::max(kept_.window().first, span_.first);
    const Time until = std::clamp(kept_.window().second, from, std::max(from, span_.second));
    json["window"] = {{"from_ns", from}, {"until_ns", until}};
    json["reduction"] = omissions.emplace_back(fmt::format(
        "The timeline shows {} of {} commands and calls one by one: all that last over {}, and all in a "
        "window "
        "of {} at {}. The others are added up in spans of {}. --from and --until give any part in full.",
        format_count(kept_.slices().size()), format_count(kept_.slices().size() + kept_.binned()),
        format_duration(kept_.longest_binned()), format_duration(until - from), format_duration(from),
        format_duration(grid_.width)));
  }
  json["opening"] = {
      {"from_ns", plan_.opening.from}, {"until_ns", plan_.opening.until}, {"step", plan_.opening.step}};
  json["largest_shift_ns"] = std::max(-plan_.shifts.range().first, plan_.shifts.range().second);
  json["path"] = path_as_json(plan_.path, span_.first, tracks_);
  if (const auto& kept = plan_.path.stretches; !plan_.path.is_whole) {
    omissions.push_back(fmt::format("The timeline has the critical path for {}, from {} on.",
                                    format_duration(kept.back().end - kept.front().start),
                                    format_duration(kept.front().start)));
  }
  json.update(labels.choose(model_, page_bytes_ / kLabelsShare, sources, omissions));
  json["details"] = json["tracks"] = Json::array();
  for (const KeptSlices::Detail& detail : kept_.details())
    json["details"].push_back(detail_as_json(detail, tracks_));
  if (kept_.lost_details()) {
    omissions.push_back(fmt::format("The timeline's tooltips know only the first {} different launch sizes.",
                                    format_count(kept_.details().size() - 1)));
  }
  if (!kept_.waits().empty()) json["waits"] = pack(kept_.waits(), span_.first);
  if (kept_.lost_waits())
    omissions.emplace_back("The timeline has no room for all of the waits between commands.");
  auto end = kept_.slices().begin();
  for (size_t track = 0; track < tracks_.size(); ++track) {
    const auto begin = end;
    while (end != kept_.slices().end() && end->track == track) ++end;
    Json described = tracks_.describe(track);
    described["slices"] = pack({begin, end}, span_.first, labels);
    described["bins"] = pack(kept_.bins(track), labels);
    json["tracks"].push_back(std::move(described));
  }
  return json;
}

}  // namespace clprof::report
