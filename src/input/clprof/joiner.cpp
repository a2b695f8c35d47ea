#include "input/clprof/joiner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "input/waits.hpp"

namespace clprof::input {

using log::Outcome;

inline Time LogJoiner::since_start(uint64_t host_time) {
  const Time time = definitions_.since_start(host_time);
  latest_time_ = std::max(latest_time_, time);
  return time;
}

[[gnu::flatten]] void LogJoiner::add(const log::Entry& entry) {
  if (!calls_.add(entry)) add_tagged(entry);
}

void LogJoiner::add_tagged(const log::Entry& entry) {
  if (entry.tag == log::Tag::event || entry.tag == log::Tag::awaited) add_about_event(entry);
  if (entry.tag == log::Tag::samples) {
    samples_.add(entry, ranges_, [this](HostSample& sample) { receiver_.host_sample(sample); });
  } else if (const auto totals = entry.as<log::TotalsRecord>()) {
    add_totals(*totals);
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

inline void LogJoiner::entered(Call& call, const log::Entry& entry) {
  count_call(entry.id);
  const LogDefinitions::SiteState& state = definitions_.site(entry.site);
  const Site& site = *state.site;
  call.is_command = log::is_command(site.kind);
  call.flags = state.flags;
  call.was_awaited = false;
  call.site = &state;
  call.id = entry.id;
  call.command_id = call.is_command ? ++commands_ : 0;
  call.thread = entry.thread;
  call.start = since_start(entry.start);
  call.end = kNoTime;
  call.own_shape = entry.own_shape();
  call.ranges =
      call.is_command ? ranges_.path(entry.thread, site.backward ? site.backward->thread : 0) : nullptr;
  if (entry.thread != last_caller_ && site.kind != Kind::profiler && !is_annotation(site.kind))
    definitions_.process().calling_threads.insert(last_caller_ = entry.thread);
  if (site.kind == Kind::range) ranges_.open(entry.thread, entry.id, site.name);
  if (site.kind == Kind::sync) receiver_.wait_entered(site, entry.thread);
  if (site.communicates) receiver_.nccl_launch_entered(entry.thread, call.ranges);
}

inline void LogJoiner::returned(Call& call, uint64_t end, int32_t error) {
  const Site& site = *call.site->site;
  call.end = std::max(since_start(end), call.start);
  if (site.kind == Kind::range) ranges_.close(call.thread, call.id);
  emit_call(call, error);
  if (error == 0 && (site.blocking || site.kind == Kind::sync)) note_wait(call);
  if (site.kind == Kind::sync && !awaited_.empty()) {
    const auto [first, last] = awaited_.equal_range(call.thread);
    for (auto each = first; each != last && error == 0; ++each) note_finished(each->second, call.start);
    awaited_.erase(first, last);
  }
}

void LogJoiner::note_wait(const Call& call) {
  const Site& site = *call.site->site;
  const bool is_of_queue =
      site.queue &&
      (site.kind == Kind::sync ? *site.call == "clFinish" || site.call->starts_with("cuStreamSynchronize")
                               : site.holds_host() && !site.queue->out_of_order);
  if (waits_for_context(site)) context_drained_ = std::max(context_drained_, call.start);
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
  Call* const call = calls_.find(awaited.call);
  if (!call || !call->is_command) return;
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

void LogJoiner::reported(const log::Entry& entry, const Call* call, bool is_first) {
  const LogDefinitions::SiteState& described = definitions_.site(entry.site);
  if (!described.queue) {
    ++orphans_;
    return;
  }
  Command command{.site = call ? &definitions_.joined(*call->site, described) : described.site,
                  .id = is_first ? call->command_id : ++commands_,
                  .launch = entry.id,
                  .shape = entry.shape_or(described.shape),
                  .status = described.flags & log::site_flag::kCutShort ? Status::unfinished : Status::ok};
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

void LogJoiner::report_open() {
  const Time drained = all_drained();
  for (const auto& [id, call] : calls_.calls()) {
    if (!call.has_returned) emit_call(call, 0);
    if (call.is_command && !call.is_answered && !has_finished(call, drained))
      settled(call, Outcome::unfinished, {});
  }
}

void LogJoiner::report_open_samples(Time end) {
  samples_.each_open(end, [this](HostSample& sample) { receiver_.host_sample(sample); });
}

void LogJoiner::finish() {
  calls_.end_round(true);
  std::vector<std::pair<Time, uint64_t>> left;
  left.reserve(calls_.calls().size());
  for (const auto& [id, call] : calls_.calls()) left.emplace_back(call.start, id);
  std::ranges::sort(left);
  const Time drained = all_drained();
  for (const auto& [start, id] : left) {
    const Call& call = *calls_.find(id);
    if (!call.has_returned) emit_call(call, 0);
    if (!call.is_command || call.is_answered) continue;
    const bool is_done = has_finished(call, drained);
    lost_times_ += is_done;
    settled(call, is_done ? Outcome::untimed : Outcome::unfinished, {});
  }
  calls_.clear();
}

[[gnu::always_inline]] inline void LogJoiner::emit_call(const Call& call, int32_t error) {
  HostCall host_call{.site = call.site->site,
                     .call_id = error == 0 ? call.command_id : 0,
                     .thread = call.thread,
                     .error = error == log::kNoCommand ? 0 : error,
                     .start = call.start,
                     .end = call.end,
                     .bytes = call.site->site->kind == Kind::allocation ? call.shape().bytes : 0,
                     .id = call.id};
  receiver_.host_call(host_call);
}

inline void LogJoiner::settled(const Call& call, Outcome outcome, const log::DeviceTimes& times) {
  constexpr std::array kStatusOf{Status::ok, Status::failed, Status::unfinished, Status::untimed};
  Command command{.site = call.site->site,
                  .id = call.command_id,
                  .call_id = call.command_id,
                  .launch = call.id,
                  .call_start = call.start,
                  .call_end = call.end,
                  .shape = call.shape(),
                  .ranges = call.ranges,
                  .thread = call.thread,
                  .status = kStatusOf[static_cast<size_t>(outcome)]};
  receiver_.command(command, times, *call.site->queue);
}

}  // namespace clprof::input
