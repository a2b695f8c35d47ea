// Commands and host calls as the timeline sees them: slices of time, each on a track.
#pragma once

#include <algorithm>

#include "analysis/host/stack_slices.hpp"
#include "report/timeline/shifts.hpp"

namespace clprof::report {

using model::Time;

// In the order in which a process shows them.
enum class TrackType : uint8_t { ranges, stacks, calls, queue };
inline constexpr size_t kTrackTypes = 4;

struct TrackKey {
  const model::Process* process = nullptr;
  TrackType type = TrackType::queue;
  uint32_t id = 0;  // of a thread, or the index of a queue

  uint64_t packed() const { return (process->index * kTrackTypes + static_cast<uint64_t>(type)) << 32 | id; }
  bool operator==(const TrackKey&) const = default;
};

inline TrackKey queue_track(const model::Site& command) {
  return {command.process, TrackType::queue, static_cast<uint32_t>(command.queue->index)};
}

struct Slice {
  TrackKey track;
  const model::Site* site = nullptr;
  Time start = 0;
  Time duration = 0;
  // One of these is set, and lasts as long as the visit.
  const model::Command* command = nullptr;
  const model::HostCall* call = nullptr;
};

class SliceVisitor : public model::Visitor {
 public:
  explicit SliceVisitor(const model::Model& model, Shifts shifts = {})
      : model_(model), shifts_(std::move(shifts)) {}

  const Shifts& shifts() const { return shifts_; }

  void command(const model::Command& command) final {
    if (command.status != model::Status::ok) return;
    slice({.track = queue_track(*command.site),
           .site = command.site,
           .start = command.start + shifts_.of(*command.site->process),
           .duration = command.duration,
           .command = &command});
  }

  void host_call(const model::HostCall& call) final {
    const model::Site& site = *call.site;
    const Time end = call.end == model::kNoTime ? site.process->end : call.end;
    const TrackType type = model::is_annotation(site.kind)        ? TrackType::ranges
                           : site.kind == model::Kind::host_stack ? TrackType::stacks
                                                                  : TrackType::calls;
    slice({.track = {site.process, type, call.thread},
           .site = &site,
           .start = call.start + shifts_.of(*site.process),
           .duration = std::max<Time>(end - call.start, 0),
           .call = &call});
  }

  // The page has no room for the rows of sleeping helpers.
  void host_sample(const model::HostSample& sample) final {
    model::HostSample shown = sample;
    if (!sample.counts()) shown.end = shown.start;
    for (const model::HostCall& each : stacks_.add(shown, model_)) host_call(each);
  }

 private:
  static constexpr size_t kDeepestStack = 32;

  virtual void slice(const Slice& slice) = 0;

  const model::Model& model_;
  Shifts shifts_;
  analysis::StackSlices stacks_{analysis::StackSlices::Frames::own, kDeepestStack};
};

}  // namespace clprof::report
