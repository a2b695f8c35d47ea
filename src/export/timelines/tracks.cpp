#include "export/timelines/tracks.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace clprof::exports::timeline {
namespace {

using Type = Track::Type;

std::string with_lane(const std::string& name, size_t lane) {
  return lane == 0 ? name : fmt::format("{} (lane {})", name, lane + 1);
}

std::string thread_name(const model::Process& process, uint32_t thread) {
  const auto named = process.thread_names.find(thread);
  if (named != process.thread_names.end()) return named->second;
  return thread == 0 ? "unknown thread" : fmt::format("thread {}", thread);
}

}  // namespace

uint32_t Tracks::made_up_id() { return model::kAboveAnyPid + ++made_up_ids_; }

// Processes on different hosts, or before and after exec, may share a number. Viewers would merge them.
uint32_t Tracks::claim_id(uint32_t wanted) {
  return wanted != 0 && wanted < model::kAboveAnyPid && real_ids_.insert(wanted).second ? wanted
                                                                                        : made_up_id();
}

const Track* Tracks::add(Track track) {
  track.name = valid_utf8(track.name);
  writer_.track(tracks_.emplace_back(std::move(track)));
  return &tracks_.back();
}

const Track& Tracks::process_track(const model::Process& process) {
  return *processes_.get(process, [&] {
    const uint32_t id = claim_id(process.pid);
    std::string name = process.title();
    if (has_several_hosts_ && !process.host.empty()) name += " on " + process.host;
    if (process.pid != 0 && id != process.pid) name += fmt::format(" (pid {})", process.pid);
    return add({Type::process, id, 0, id, name});
  });
}

const Track& Tracks::device_track(const model::Process& process, const model::Device& device) {
  const Track*& track = devices_[{process.index, device.index}];
  if (!track) {
    const Track& parent = process_track(process);
    track = add({Type::device, made_up_id(), parent.id, parent.id, device.label(), parent.name});
  }
  return *track;
}

const Track& Tracks::counter(const model::Process& process, const model::Device& device,
                             model::MemoryLevel level) {
  constexpr std::array kNames{"memory", "host memory", "memory of tensors", "memory reserved for tensors"};
  const Track& parent = device_track(process, device);
  return *add({Type::counter, made_up_id(), parent.id, parent.process, kNames[static_cast<size_t>(level)]});
}

Tracks::Row& Tracks::thread_row(const model::Process& process, uint32_t thread) {
  Row& row = threads_.try_emplace({process.index, thread}, Row{{kMaxLanes, kDeepestNesting}}).first->second;
  if (row.tracks.empty()) {
    const uint32_t pid = process_track(process).id;
    row.tracks.push_back(add({Type::thread, thread == process.pid ? pid : claim_id(thread), pid, pid,
                              thread_name(process, thread)}));
  }
  return row;
}

const Track* Tracks::on_thread(const model::Process& process, uint32_t thread, model::Time start,
                               model::Time end) {
  Row& row = thread_row(process, thread);
  const std::optional<size_t> lane = row.lanes.place(start, end);
  if (!lane) return nullptr;
  if (*lane == row.tracks.size()) {
    const Track& first = *row.tracks.front();
    row.tracks.push_back(add({Type::overflow, made_up_id(), first.id, first.process,
                              with_lane(thread_name(process, thread), *lane)}));
  }
  return row.tracks[*lane];
}

// Samples' times are too rough to nest with the measured calls.
const Track* Tracks::on_stacks(const model::Process& process, uint32_t thread) {
  const Track*& track = stacks_[{process.index, thread}];
  if (!track) {
    const Track& first = *thread_row(process, thread).tracks.front();
    track = add({Type::overflow, made_up_id(), first.id, first.process,
                 thread_name(process, thread) + " (sampled stacks)"});
  }
  return track;
}

const Track* Tracks::on_queue(const model::Queue& queue, model::Time start, model::Time end) {
  Row& row = queues_.get(queue, [] { return Row{{kMaxLanes, 1}}; });
  const std::optional<size_t> lane = row.lanes.place(start, end);
  if (!lane) return nullptr;
  if (*lane == row.tracks.size()) {
    const Track& device = device_track(*queue.process, *queue.device);
    row.tracks.push_back(
        add({Type::queue, made_up_id(), device.id, device.process, with_lane(queue.label(), *lane)}));
  }
  return row.tracks[*lane];
}

}  // namespace clprof::exports::timeline
