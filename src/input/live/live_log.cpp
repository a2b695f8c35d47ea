#include "input/live/live_log.hpp"

#include <utility>

namespace clprof::input {
namespace {

using Type = log::Entry::Type;

// A chunk's worth for each of some dozens of writers. More than that have no calls at all.
constexpr size_t kMostEarly = 1 << 18;

}  // namespace

LiveLog::LiveLog(Model& model, const std::string& path)
    : tail_(path), definitions_(model, path), joiner_(definitions_, *this) {
  refresh();
}

void LiveLog::refresh() {
  tail_.refresh();
  tail_.read_definitions([this](const log::Entry& entry) { definitions_.add(entry); });
  definitions_.attribute();
  begin_at(process().start);
}

void LiveLog::begin_at(Time start) {
  Process& process = definitions_.process();
  process.start = start;
  process.end =
      start + std::max(static_cast<Time>(tail_.status(log::Status::alive_ns)), joiner_.latest_time());
}

void LiveLog::read(Visitor& visitor) {
  visitor_ = &visitor;
  tail_.read_events([this](const log::Entry& entry) { add(entry); });
  if (tail_.status(log::Status::ended)) earlier_.merge(early_);
  for (const auto& [id, entry] : earlier_) joiner_.add(entry.get());
  earlier_ = std::exchange(early_, {});
  memory_.end_round();
  begin_at(process().start);
}

void LiveLog::add(const log::Entry& entry) {
  if (entry.type == Type::call || entry.type == Type::call_entered) {
    joiner_.add(entry);
    return add_early(entry.id);
  }
  const auto failure = entry.as<log::FailureRecord>();
  const uint64_t id = failure ? failure->id : entry.id;
  if ((entry.type == Type::tagged && !failure) || joiner_.is_open(id) || early_.size() >= kMostEarly)
    return joiner_.add(entry);
  early_.emplace(id, entry);
}

void LiveLog::add_early(uint64_t id) {
  for (auto* held : {&earlier_, &early_}) {
    if (held->empty()) continue;
    const auto [first, last] = held->equal_range(id);
    for (auto each = first; each != last; ++each) joiner_.add(each->second.get());
    held->erase(first, last);
  }
}

void LiveLog::command(uint64_t, Command& command, const log::DeviceTimes& times,
                      LogDefinitions::QueueState& queue) {
  const Time lifetime = process().end - process().start;
  if (command.status == Status::ok && !are_possible(times, lifetime)) command.status = Status::invalid;
  if (command.status == Status::ok) {
    command.duration = static_cast<Time>(times.end - times.start);
    const uint64_t first = first_stamp(times);
    if (queue.clock->is_host_clock) {
      command.start = definitions_.since_start(times.start);
    } else if (command.call_start == kNoTime) {
      command.start = std::max<Time>(lifetime - command.duration, 0);
    } else {
      // No stamp precedes its call. A fast clock would lower the bound, but slowly enough for a display.
      const auto offset = static_cast<Time>(static_cast<uint64_t>(command.call_start) - first);
      Time& least = least_offsets_.try_emplace(queue.clock, offset).first->second;
      least =
          first == times.queued && command.call_end != kNoTime
              ? std::clamp(least, offset, static_cast<Time>(static_cast<uint64_t>(command.call_end) - first))
              : std::max(least, offset);
      command.start = std::clamp<Time>(static_cast<Time>(times.start + least), 0, kLongestRun);
    }
  }
  for (Time* time : {&command.call_start, &command.call_end, &command.start}) *time = on_axis(*time);
  visitor_->command(command);
}

void LiveLog::host_call(uint64_t, HostCall& call) {
  for (Time* time : {&call.start, &call.end}) *time = on_axis(*time);
  visitor_->host_call(call);
}

void LiveLog::host_sample(HostSample& sample) {
  for (Time* time : {&sample.start, &sample.still_until, &sample.end}) *time = on_axis(*time);
  visitor_->host_sample(sample);
}

uint64_t LiveLog::dropped() const {
  uint64_t count = tail_.status(log::Status::dropped);
  for (const auto& [reason, lost] : definitions_.losses()) count += lost;
  return count;
}

void LiveLog::visit_open(Visitor& visitor) {
  visitor_ = &visitor;
  joiner_.report_open();
  if (tail_.status(log::Status::stop_reason) == 0)
    joiner_.report_open_samples(process().end - process().start);
}

}  // namespace clprof::input
