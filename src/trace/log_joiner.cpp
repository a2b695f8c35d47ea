#include "trace/log_joiner.hpp"

#include <algorithm>

namespace clprof::trace {

using Type = log::Entry::Type;

Time LogJoiner::since_start(uint64_t host_time) {
  const Time time =
      std::clamp<Time>(static_cast<Time>(host_time - definitions_.epoch().host_time), 0, kLongestRun);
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
    case Type::completion: return settle(entry.id, Status::ok, entry.times);
    case Type::tagged:
      if (const auto failure = entry.as<log::FailureRecord>()) settle(failure->id, Status::failed, {});
      return;
  }
}

void LogJoiner::begin(const log::Entry& entry) {
  const LogDefinitions::SiteState& site = definitions_.site(entry.site);
  Numbering& numbering = numberings_[entry.id >> log::kCallNumberBits];
  ++numbering.seen;
  numbering.highest = std::max(numbering.highest, entry.id & ((uint64_t{1} << log::kCallNumberBits) - 1));
  const Time start = since_start(entry.start);
  const Call call{.site = &site,
                  .command_id = log::is_command(site.site->kind) ? ++commands_ : 0,
                  .thread = entry.thread,
                  .start = start,
                  .end = entry.type == Type::call ? std::max(since_start(entry.end), start) : kNoTime,
                  .shape = entry.shape.value_or(site.shape)};
  const auto [position, is_new] = calls_.try_emplace(entry.id, call);
  if (!is_new) {
    if (position->second.command_id != 0) emit_command(position->second, Status::unfinished);
    position->second = call;
  }
  if (call.end != kNoTime) returned(position, 0);
}

void LogJoiner::returned(Calls::iterator position, int32_t error) {
  const Call& call = position->second;
  emit_call(call, error);
  const bool made_command = call.command_id != 0 && error == 0;
  if (made_command && !call.site->is_untimed) return;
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

uint64_t LogJoiner::missing_calls() const {
  uint64_t missing = 0;
  for (const auto& [writer, numbering] : numberings_)
    missing += numbering.highest - std::min(numbering.seen, numbering.highest);
  return missing;
}

void LogJoiner::finish() {
  std::vector<const Calls::value_type*> left;
  left.reserve(calls_.size());
  for (const auto& each : calls_) left.push_back(&each);
  std::ranges::sort(left, {}, [](const auto* each) { return std::pair(each->second.start, each->first); });
  for (const auto* each : left) {
    const Call& call = each->second;
    if (call.end == kNoTime) emit_call(call, 0);
    if (call.command_id != 0) emit_command(call, Status::unfinished);
  }
  calls_.clear();
}

void LogJoiner::emit_call(const Call& call, int32_t error) {
  HostCall host_call{
      .site = call.site->site, .thread = call.thread, .error = error, .start = call.start, .end = call.end};
  receiver_.host_call(host_call);
}

void LogJoiner::emit_command(const Call& call, Status status, const log::DeviceTimes& times) {
  Command command{.site = call.site->site,
                  .id = call.command_id,
                  .call_start = call.start,
                  .call_end = call.end,
                  .shape = call.shape,
                  .thread = call.thread,
                  .status = status};
  receiver_.command(command, times, *call.site->queue);
}

}  // namespace clprof::trace
