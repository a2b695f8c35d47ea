#include "input/clprof/host_samples.hpp"

#include <utility>

namespace clprof::input {
namespace {

using log::SamplesRecord;

// A free processor takes less than this to start a thread.
constexpr Time kShortestDelay = 30'000;

Time from_units(uint64_t units, uint64_t unit = SamplesRecord::kDelayUnit) {
  return static_cast<Time>(std::min<uint64_t>(units, kLongestRun / unit) * unit);
}

ThreadTimes next_times(log::ByteReader& times) {
  if (times.empty()) return {};
  const uint64_t running = times.varint(), queued_plus_one = times.varint();
  return {from_units(running, SamplesRecord::kTimeUnit),
          from_units(std::max<uint64_t>(queued_plus_one, 1) - 1, SamplesRecord::kTimeUnit),
          queued_plus_one != 0};
}

// The sampler stops with its process. So that was stopped if the sampler came late without having waited for
// a processor, and no other thread ran meanwhile. Where the kernel does not tell such waits, only a delay
// that no load explains counts.
Time stop_before(const SamplesRecord& record, Time since_last_look) {
  const bool tells_waits = record.queued_plus_one != 0;
  const Time shortest = tells_waits ? 50'000'000 : 500'000'000;
  const Time absence = std::min(from_units(record.late), since_last_look) -
                       (tells_waits ? from_units(record.queued_plus_one - 1) : 0);
  if (absence < shortest) return 0;
  for (log::ByteReader times(record.times); !times.empty();) {
    if (next_times(times).running > since_last_look - absence / 2) return 0;
  }
  return absence;
}

}  // namespace

void HostSamples::take(const log::Entry& entry, OpenRanges& ranges) {
  const auto record = log::read_fields<SamplesRecord>(entry.body);
  if (const Time time = definitions_.since_start(entry.start); time > latest_) {
    before_latest_ = std::exchange(latest_, time);
    const Time elapsed = latest_ - before_latest_;
    // Logs before 1.6 do not count the looks of a quiet stretch.
    looks_ += record.looks != 0        ? record.looks
              : record.changes.empty() ? std::max<uint64_t>(periods_in(elapsed), 1)
                                       : 1;
    is_late_ = from_units(std::min(record.late, record.queued_plus_one)) >= kShortestDelay;
    if (const Time length = stop_before(record, elapsed)) stop_all(length);
  }
  counts_looks_ |= !record.times.empty();
  log::ByteReader times(record.times);
  for (log::ByteReader changes(record.changes); !changes.empty();) change(changes, next_times(times), ranges);
}

void HostSamples::change(log::ByteReader& changes, ThreadTimes times, OpenRanges& ranges) {
  const uint64_t number = changes.varint();
  const unsigned code = number % (1 << SamplesRecord::kCodeBits);
  const bool has_state = code < log::kThreadStates;
  const auto stack = static_cast<uint32_t>(has_state ? changes.varint() : 0);
  const uint32_t id = definitions_.sampled_thread(number >> SamplesRecord::kCodeBits);
  if (id == 0 || changes.failed()) return;

  has_times_ |= times.tells_waits;
  auto found = threads_.find(id);
  if (found != threads_.end()) {
    const bool is_gone = found->second.sample.is_last = !has_state && code != SamplesRecord::kAsBefore;
    end_sample(found->second, latest_, times);
    if (is_gone) return void(threads_.erase(found));
  } else if (has_state) {
    found = threads_.emplace(id, Thread{ThreadAccount(definitions_)}).first;
  } else {
    return;
  }
  Thread& thread = found->second;
  thread.sample = {.stack = has_state ? &definitions_.host_stack(stack) : thread.sample.stack,
                   .ranges = ranges.path(id, 0),
                   .start = latest_,
                   .thread = id,
                   .state = has_state ? static_cast<ThreadState>(code) : thread.sample.state};
  thread.first_look = looks_;
  thread.was_late = is_late_;
}

void HostSamples::end_sample(Thread& thread, Time end, ThreadTimes times) {
  HostSample sample = thread.sample;
  sample.still_until = std::max(sample.start, before_latest_);
  sample.end = end;
  sample.looks = looks_at(thread, looks_);
  if (sample.start == end && !sample.is_last) return;
  has_times_ ? thread.account.settle(sample, thread.was_late, times, ended_) : ended_.push_back(sample);
}

void HostSamples::stop_all(Time length) {
  for (auto& [id, thread] : threads_) {
    end_sample(thread, latest_ - length, {});
    HostSample& stop = ended_.emplace_back(thread.sample);
    stop.start = latest_ - length;
    stop.still_until = stop.end = thread.sample.start = latest_;
    stop.state = ThreadState::stopped;
    thread.first_look = looks_;
    thread.was_late = false;
  }
}

HostSample HostSamples::cut_off(const Thread& thread, Time end) const {
  HostSample sample = thread.sample;
  sample.still_until = sample.end = end;
  sample.looks = looks_at(thread, looks_ + 1 + (counts_looks_ ? 0 : periods_in(end - latest_)));
  sample.is_last = sample.is_cut_off = true;
  return sample;
}

uint64_t HostSamples::periods_in(Time time) const {
  const Time period = definitions_.process().sample_period;
  return period > 0 ? (time + period / 2) / period : 0;
}

// Helpers take turns, so the looks between two changes were at others.
uint32_t HostSamples::looks_at(const Thread& thread, uint64_t next_look) const {
  const Process& process = definitions_.process();
  const uint32_t id = thread.sample.thread;
  const bool is_helper = id != process.pid && !process.calling_threads.contains(id);
  return static_cast<uint32_t>(std::min<uint64_t>(next_look - thread.first_look, is_helper ? 1 : UINT32_MAX));
}

}  // namespace clprof::input
