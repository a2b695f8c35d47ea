#include "trace/log_joiner.hpp"

#include <algorithm>
#include <utility>

namespace clprof::trace {

using Type = log::Entry::Type;
namespace flag = log::site_flag;

constexpr size_t kSettledCallsKept = 16384;

Time LogJoiner::since_start(uint64_t host_time) {
  const Time time = definitions_.since_start(host_time);
  latest_time_ = std::max(latest_time_, time);
  return time;
}

void LogJoiner::add(const log::Entry& entry) {
  switch (entry.type) {
    case Type::call:
    case Type::call_entered: return begin(entry);
    case Type::call_returned:
      if (const auto call = calls_.find(entry.id); call != calls_.end() && call->second.end == kNoTime) {
        call->second.end = std::max(since_start(entry.end), call->second.start);
        returned(call, entry.error);
      }
      return;
    case Type::completion:
      return entry.site != 0 ? settle_reported(entry) : settle(entry.id, Status::ok, entry.times);
    case Type::tagged:
      if (const auto failure = entry.as<log::FailureRecord>()) settle(failure->id, Status::failed, {});
      return;
  }
}

void LogJoiner::begin(const log::Entry& entry) {
  const LogDefinitions::SiteState& site = definitions_.site(entry.site);
  if (entry.id < log::kDriverIdBase / 2) {
    Numbering& numbering = numberings_[entry.id >> log::kCallNumberBits];
    ++numbering.seen;
    numbering.highest = std::max(numbering.highest, entry.id & ((uint64_t{1} << log::kCallNumberBits) - 1));
  }
  const Time start = since_start(entry.start);
  const Call call{.site = &site,
                  .command_id = log::is_command(site.site->kind) ? ++commands_ : 0,
                  .thread = entry.thread,
                  .start = start,
                  .end = entry.type == Type::call ? std::max(since_start(entry.end), start) : kNoTime,
                  .shape = entry.shape.value_or(site.shape),
                  .ranges = log::is_command(site.site->kind) ? ranges_.path(entry.thread) : nullptr};
  if (site.site->kind == Kind::range) ranges_.open(entry.thread, entry.id, site.site->name);
  const auto [position, is_new] = calls_.try_emplace(entry.id, call);
  if (!is_new) {
    // One runtime call can make several driver calls under one id, and their commands all follow.
    const Call& old = position->second;
    if (old.command_id != 0 && !(old.site->flags & flag::kReportedByDriver))
      emit_command(old, Status::unfinished);
    position->second = call;
  }
  if (call.end != kNoTime) returned(position, 0);
}

void LogJoiner::returned(Calls::iterator position, int32_t error) {
  Call& call = position->second;
  if (call.site->site->kind == Kind::range) ranges_.close(call.thread, position->first);
  emit_call(call, error);
  emit_early(position->first, &call);
  const bool made_command = call.command_id != 0 && error == 0;
  if (made_command && !(call.site->flags & flag::kUntimed)) return;
  if (made_command) emit_command(call, Status::untimed);
  calls_.erase(position);
}

void LogJoiner::settle(uint64_t id, Status status, const log::DeviceTimes& times) {
  const auto position = calls_.find(id);
  if (position == calls_.end() || position->second.command_id == 0) {
    ++orphans_;
    return;
  }
  emit_command(position->second, status, times);
  calls_.erase(position);
}

void LogJoiner::settle_reported(const log::Entry& entry) {
  const auto position = calls_.find(entry.id);
  Call* const call =
      position != calls_.end() && position->second.command_id != 0 ? &position->second : nullptr;
  if (call && call->end == kNoTime) {
    early_.emplace(entry.id, entry);
    return;
  }
  emit_reported(entry, call);
  while (settled_.size() > kSettledCallsKept) {
    if (const auto old = calls_.find(settled_.front()); old != calls_.end() && old->second.has_commands)
      calls_.erase(old);
    settled_.pop_front();
  }
}

void LogJoiner::emit_early(uint64_t id, Call* call) {
  if (early_.empty()) return;
  const auto [first, last] = early_.equal_range(id);
  for (auto each = first; each != last; ++each) emit_reported(each->second, call);
  early_.erase(first, last);
}

void LogJoiner::emit_reported(const log::Entry& entry, Call* call) {
  const LogDefinitions::SiteState& described = definitions_.site(entry.site);
  if (!described.queue) {
    ++orphans_;
    return;
  }
  const bool is_first = call && !std::exchange(call->has_commands, true);
  if (is_first) settled_.push_back(entry.id);
  Command command{.site = call ? &definitions_.joined(*call->site, described) : described.site,
                  .id = is_first ? call->command_id : ++commands_,
                  .shape = entry.shape.value_or(described.shape),
                  .status = described.flags & flag::kCutShort ? Status::unfinished : Status::ok};
  if (call) {
    command.call_id = call->command_id;
    command.call_start = call->start;
    command.call_end = call->end;
    command.thread = call->thread;
    command.ranges = call->ranges;
  }
  receiver_.command(command, entry.times, *described.queue);
}

uint64_t LogJoiner::missing_calls() const {
  uint64_t missing = 0;
  for (const auto& [writer, numbering] : numberings_)
    missing += numbering.highest - std::min(numbering.seen, numbering.highest);
  return missing;
}

void LogJoiner::finish() {
  std::vector<Calls::value_type*> left;
  left.reserve(calls_.size());
  for (auto& each : calls_) left.push_back(&each);
  std::ranges::sort(left, {}, [](const auto* each) { return std::pair(each->second.start, each->first); });
  for (auto* each : left) {
    Call& call = each->second;
    emit_early(each->first, &call);
    if (call.end == kNoTime) emit_call(call, 0);
    if (call.command_id != 0 && !call.has_commands) emit_command(call, Status::unfinished);
  }
  calls_.clear();
}

void LogJoiner::emit_call(const Call& call, int32_t error) {
  HostCall host_call{.site = call.site->site,
                     .call_id = error == 0 ? call.command_id : 0,
                     .thread = call.thread,
                     .error = error == log::kNoCommand ? 0 : error,
                     .start = call.start,
                     .end = call.end};
  receiver_.host_call(host_call);
}

void LogJoiner::emit_command(const Call& call, Status status, const log::DeviceTimes& times) {
  Command command{.site = call.site->site,
                  .id = call.command_id,
                  .call_id = call.command_id,
                  .call_start = call.start,
                  .call_end = call.end,
                  .shape = call.shape,
                  .ranges = call.ranges,
                  .thread = call.thread,
                  .status = status};
  receiver_.command(command, times, *call.site->queue);
}

}  // namespace clprof::trace
