#include "input/clprof/joiner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clprof::input {

using Type = log::Entry::Type;
namespace flag = log::site_flag;

constexpr size_t kSettledCallsKept = 16384;

inline Time LogJoiner::since_start(uint64_t host_time) {
  const Time time = definitions_.since_start(host_time);
  latest_time_ = std::max(latest_time_, time);
  return time;
}

inline LogJoiner::Call* LogJoiner::find(uint64_t id) {
  const auto found = calls_.find(id);
  return found != calls_.end() ? &found.value() : nullptr;
}

void LogJoiner::add(const log::Entry& entry) {
  switch (entry.type) {
    case Type::call:
    case Type::call_entered: return begin(entry);
    case Type::call_returned:
      if (Call* const call = find(entry.id); call && call->end == kNoTime) {
        call->end = std::max(since_start(entry.end), call->start);
        returned(entry.id, *call, entry.error);
      }
      return;
    case Type::completion:
      return entry.site != 0 ? settle_reported(entry) : settle(entry.id, Status::ok, entry.times);
    case Type::tagged:
      if (const auto failure = entry.as<log::FailureRecord>()) return settle(failure->id, Status::failed, {});
      if (entry.tag == log::Tag::event || entry.tag == log::Tag::awaited) add_about_event(entry);
      if (entry.tag >= log::Tag::checkpoint) return add_from_checkpoint(entry);
      if (entry.tag != log::Tag::samples) return receiver_.record(entry);
      return samples_.add(entry, ranges_, [this](HostSample& sample) { receiver_.host_sample(sample); });
  }
}

void LogJoiner::add_from_checkpoint(const log::Entry& entry) {
  if (const auto totals = entry.as<log::TotalsRecord>()) return add_totals(*totals);
  if (const auto answered = entry.as<log::AnsweredRecord>()) {
    if (Call* const call = find(answered->call); call && !std::exchange(call->has_commands, true))
      settled_.push_back(answered->call);
  } else if (const auto end = entry.as<log::CheckpointRecord>()) {
    orphans_ += end->orphans;
    has_checkpoint_ = true;
    numberings_.clear();
    last_writer_ = UINT64_MAX;
  } else {
    receiver_.record(entry);
  }
}

void LogJoiner::add_totals(const log::TotalsRecord& record) {
  const LogDefinitions::SiteState& last =
      definitions_.site(record.described != 0 ? record.described : record.site);
  const auto time = [](uint64_t value) { return static_cast<Time>(std::min<uint64_t>(value, kLongestRun)); };
  const double squares = std::bit_cast<double>(record.squares);
  Overwritten totals{.site = record.site != 0 && record.described != 0
                                 ? &definitions_.joined(definitions_.site(record.site), last)
                                 : last.site,
                     .time = time(std::max({record.time, record.most, record.least})),
                     .least = time(record.least),
                     .most = time(std::max(record.most, record.least)),
                     .squares = std::isfinite(squares) ? squares : 0,
                     .bytes = record.bytes,
                     .refused = record.refused,
                     .call_time = time(record.call_time)};
  // Only damage gives more, or gives commands to a site with no queue.
  const auto count = [&](uint64_t value) { return last.queue ? std::min(value, uint64_t{1} << 44) : 0; };
  totals.commands = {count(record.timed), count(record.failed), count(record.unfinished),
                     count(record.untimed), count(record.invalid)};
  receiver_.overwritten(totals, last.queue);
}

void LogJoiner::add_all(log::LogReader& reader, Progress& progress) {
  reader.read_events([this](const log::Entry& entry) { add(entry); },
                     [&](uint64_t bytes) { progress.advance(bytes); });
}

inline void LogJoiner::count_call(uint64_t id) {
  if (id >= log::kDriverIdBase / 2) return;
  if (id >> log::kCallNumberBits != last_writer_) {
    last_writer_ = id >> log::kCallNumberBits;
    last_numbering_ = &numberings_[last_writer_];
    if (has_checkpoint_ && last_numbering_->seen == 0)
      last_numbering_->seen = (id - 1) & ((uint64_t{1} << log::kCallNumberBits) - 1);
  }
  ++last_numbering_->seen;
  last_numbering_->highest =
      std::max(last_numbering_->highest, id & ((uint64_t{1} << log::kCallNumberBits) - 1));
}

[[gnu::flatten]] inline void LogJoiner::begin(const log::Entry& entry) {
  count_call(entry.id);
  Call& call = calls_[entry.id];
  // One runtime call can make several driver calls under one id, and their commands all follow.
  if (call.command_id != 0 && !(call.site->flags & flag::kReportedByDriver))
    emit_command(call, Status::unfinished);

  const LogDefinitions::SiteState& site = definitions_.site(entry.site);
  const bool is_command = log::is_command(site.site->kind);
  call.site = &site;
  call.id = entry.id;
  call.command_id = is_command ? ++commands_ : 0;
  call.thread = entry.thread;
  call.start = since_start(entry.start);
  call.end = entry.type == Type::call ? std::max(since_start(entry.end), call.start) : kNoTime;
  call.shape = entry.shape_or(site.shape);
  call.ranges = is_command ? ranges_.path(entry.thread, site.site->backward ? site.site->backward->thread : 0)
                           : nullptr;
  call.has_commands = call.was_awaited = false;
  if (entry.thread != last_caller_ && site.site->kind != Kind::profiler && !is_annotation(site.site->kind))
    definitions_.process().calling_threads.insert(last_caller_ = entry.thread);
  if (site.site->kind == Kind::range) ranges_.open(entry.thread, entry.id, site.site->name);
  if (call.end != kNoTime) returned(entry.id, call, 0);
}

inline void LogJoiner::returned(uint64_t id, Call& call, int32_t error) {
  if (call.site->site->kind == Kind::range) ranges_.close(call.thread, id);
  emit_call(call, error);
  emit_early(id, &call);
  if (error == 0 && (call.site->site->blocking || call.site->site->kind == Kind::sync)) note_wait(call);
  if (call.site->site->kind == Kind::sync && !awaited_.empty()) {
    const auto [first, last] = awaited_.equal_range(call.thread);
    for (auto each = first; each != last && error == 0; ++each) note_finished(each->second, call.start);
    awaited_.erase(first, last);
  }
  const bool made_command = call.command_id != 0 && error == 0;
  if (made_command && !(call.site->flags & flag::kUntimed)) return;
  if (made_command) emit_command(call, Status::untimed);
  calls_.erase(id);
}

void LogJoiner::note_wait(const Call& call) {
  const Site& site = *call.site->site;
  const bool is_of_context = site.api == Api::cuda && site.call->starts_with("cuCtxSynchronize");
  const bool is_of_queue =
      site.queue &&
      (site.kind == Kind::sync ? *site.call == "clFinish" || site.call->starts_with("cuStreamSynchronize")
                               : site.holds_host() && !site.queue->out_of_order);
  if (is_of_context) context_drained_ = std::max(context_drained_, call.start);
  if (is_of_queue) drain(site.queue, call.start);
}

void LogJoiner::drain(const Queue* queue, Time time) {
  if (queue) drained_[queue] = std::max(drained_[queue], time);
}

void LogJoiner::add_about_event(const log::Entry& entry) {
  using How = log::AwaitedRecord::How;
  const Time time = definitions_.since_start(entry.start);
  if (const auto event = entry.as<log::EventRecord>())
    cuda_events_[event->event] = {definitions_.find_queue(event->queue), time};
  const auto awaited = entry.as<log::AwaitedRecord>();
  if (awaited && awaited->how == How::polled) note_finished(*awaited, time);
  if (awaited && awaited->how == How::blocked) awaited_.emplace(entry.thread, *awaited);
}

// `time` is when the thread began to wait. A CUDA event may have been recorded anew since then.
void LogJoiner::note_finished(const log::AwaitedRecord& awaited, Time time) {
  drain(definitions_.find_queue(awaited.queue), time);
  if (const auto event = cuda_events_.find(awaited.event);
      event != cuda_events_.end() && event->second.second <= time)
    drain(event->second.first, event->second.second);
  Call* const call = find(awaited.call);
  if (!call || call->command_id == 0) return;
  call->was_awaited = true;
  if (const Queue* const queue = call->site->site->queue; !queue->out_of_order) drain(queue, call->start);
}

// The log does not say which context a thread waited for, so that tells something only if there is one.
Time LogJoiner::all_drained() const { return definitions_.has_one_context() ? context_drained_ : -1; }

bool LogJoiner::has_finished(const Call& call, Time all_drained) const {
  if (call.end == kNoTime) return false;
  const auto drained = drained_.find(call.site->site->queue);
  return call.was_awaited || call.site->site->holds_host() || call.end <= all_drained ||
         (drained != drained_.end() && call.end <= drained->second);
}

[[gnu::flatten]] inline void LogJoiner::settle(uint64_t id, Status status, const log::DeviceTimes& times) {
  const Call* const call = find(id);
  if (!call || call->command_id == 0) {
    ++orphans_;
    return;
  }
  emit_command(*call, status, times);
  calls_.erase(id);
}

void LogJoiner::settle_reported(const log::Entry& entry) {
  Call* call = find(entry.id);
  if (call && call->command_id == 0) call = nullptr;
  if (call && call->end == kNoTime) {
    early_.emplace(entry.id, entry);
    return;
  }
  emit_reported(entry, call);
  while (settled_.size() > kSettledCallsKept) {
    if (const Call* const old = find(settled_.front()); old && old->has_commands)
      calls_.erase(settled_.front());
    settled_.pop_front();
  }
}

inline void LogJoiner::emit_early(uint64_t id, Call* call) {
  if (early_.empty()) return;
  const auto [first, last] = early_.equal_range(id);
  for (auto each = first; each != last; ++each) emit_reported(each->second.get(), call);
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
                  .shape = entry.shape_or(described.shape),
                  .status = described.flags & flag::kCutShort ? Status::unfinished : Status::ok};
  if (call) {
    command.call_id = call->command_id;
    command.call_start = call->start;
    command.call_end = call->end;
    command.thread = call->thread;
    command.ranges = call->ranges;
  }
  receiver_.command(entry.id, command, entry.times, *described.queue);
}

uint64_t LogJoiner::missing_calls() const {
  uint64_t missing = 0;
  for (const auto& [writer, numbering] : numberings_)
    missing += numbering.highest - std::min(numbering.seen, numbering.highest);
  return missing;
}

void LogJoiner::report_open() {
  const Time drained = all_drained();
  for (const auto& [id, call] : calls_) {
    if (call.end == kNoTime) emit_call(call, 0);
    if (call.command_id != 0 && !call.has_commands && !has_finished(call, drained))
      emit_command(call, Status::unfinished);
  }
}

void LogJoiner::report_open_samples(Time end) {
  samples_.each_open(end, [this](HostSample& sample) { receiver_.host_sample(sample); });
}

void LogJoiner::finish() {
  std::vector<std::pair<Time, uint64_t>> left;
  left.reserve(calls_.size());
  for (const auto& [id, call] : calls_) left.emplace_back(call.start, id);
  std::ranges::sort(left);
  const Time drained = all_drained();
  for (const auto& [start, id] : left) {
    Call& call = calls_.at(id);
    emit_early(id, &call);
    if (call.end == kNoTime) emit_call(call, 0);
    if (call.command_id == 0 || call.has_commands) continue;
    const bool is_done = has_finished(call, drained);
    lost_times_ += is_done;
    emit_command(call, is_done ? Status::untimed : Status::unfinished);
  }
  calls_ = {};
}

inline void LogJoiner::emit_call(const Call& call, int32_t error) {
  HostCall host_call{.site = call.site->site,
                     .call_id = error == 0 ? call.command_id : 0,
                     .thread = call.thread,
                     .error = error == log::kNoCommand ? 0 : error,
                     .start = call.start,
                     .end = call.end,
                     .bytes = call.site->site->kind == Kind::allocation ? call.shape.bytes : 0};
  receiver_.host_call(call.id, host_call);
}

inline void LogJoiner::emit_command(const Call& call, Status status, const log::DeviceTimes& times) {
  Command command{.site = call.site->site,
                  .id = call.command_id,
                  .call_id = call.command_id,
                  .call_start = call.start,
                  .call_end = call.end,
                  .shape = call.shape,
                  .ranges = call.ranges,
                  .thread = call.thread,
                  .status = status};
  receiver_.command(call.id, command, times, *call.site->queue);
}

}  // namespace clprof::input
