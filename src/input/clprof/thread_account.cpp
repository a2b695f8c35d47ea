#include "input/clprof/thread_account.hpp"

#include <cmath>
#include <optional>

namespace clprof::input {
namespace {

// What chance has left over in one part of a run must not be spent in another, nor an old place be lent for
// good. This many periods is far more than chance leaves in a second.
constexpr int kMostCarried = 32;

Time length_of(const HostSample& sample) { return sample.end - sample.start; }

// Takes the first `length` of the time in which the thread stood still, as a sample of its own.
HostSample cut_head(HostSample& sample, Time length) {
  HostSample head = sample;
  head.still_until = head.end = sample.start + length;
  head.looks = static_cast<uint32_t>(std::llround(sample.looks_in(length)));
  head.is_last = false;
  sample.start = head.end;
  sample.looks -= head.looks;
  return head;
}

// Likewise, but from the end. The instant of the last look moves up with it.
HostSample cut_tail(HostSample& sample, Time length) {
  HostSample tail = sample;
  tail.looks = static_cast<uint32_t>(sample.looks_in(length));
  tail.still_until = sample.end;
  tail.start = sample.end -= length;
  sample.still_until -= length;
  sample.looks -= tail.looks;
  sample.is_last = false;
  return tail;
}

}  // namespace

void ThreadAccount::settle(HostSample sample, bool was_late, ThreadTimes times,
                           std::vector<HostSample>& settled) {
  const Time period = sample.stack->process->sample_period;
  left_ = {left_.running + times.running, left_.queued + times.queued};
  const bool is_asleep = sample.state == ThreadState::blocked || sample.state == ThreadState::waiting_for_gil;
  Looks& looks = looks_at_[{sample.stack, sample.stack->innermost ? nullptr : sample.ranges}];
  ++looks.all;
  looks.blocked += sample.state == ThreadState::blocked;

  // A thread that gets no processor stands as still as one that sleeps.
  const Time starved = std::min(sample.still_until - sample.start,
                                times.queued - (is_asleep ? sample.end - sample.still_until : 0));
  std::optional<HostSample> tail;
  if (starved > period / 2) {
    tail = cut_tail(sample, starved);
    tail->state = ThreadState::waiting_for_processor;
    left_.queued -= starved;
  }
  if (!is_asleep) {
    settle_ready(sample, looks.blocked * 16 > looks.all);
  } else if (was_late) {
    settle_late(sample, settled);
  }
  settled.push_back(sample);
  if (tail) settled.push_back(*tail);

  const Time most = std::min(period, kLongestRun / kMostCarried) * kMostCarried;
  left_ = {std::clamp(left_.running, -most, most), std::min(left_.queued, most)};
}

// A thread that is ready on a line where it sleeps has most likely been woken, and not run yet.
void ThreadAccount::settle_ready(HostSample& sample, bool is_where_it_sleeps) {
  const Time length = length_of(sample);
  if (left_.queued > length / 2 && (is_where_it_sleeps || left_.running < length / 2)) {
    sample.state = ThreadState::waiting_for_processor;
    left_.queued -= length;
    return;
  }
  left_.running -= length;
  if (is_where_it_sleeps) return;
  last_running_ = sample;
  loans_ = 0;
}

// The look has missed whatever ran when it was due. The best guess is where the thread was last found
// running.
void ThreadAccount::settle_late(HostSample& sample, std::vector<HostSample>& settled) {
  const Time still = sample.still_until - sample.start;
  const Time length = still == 0 ? length_of(sample) : std::min(still, sample.stack->process->sample_period);
  const bool ran = left_.running >= length;
  if (length == 0 || (!ran && left_.queued < length)) return;
  HostSample& missed = still == 0 ? sample : settled.emplace_back(cut_head(sample, length));
  (ran ? left_.running : left_.queued) -= length;
  missed.state = ran ? ThreadState::running : ThreadState::waiting_for_processor;
  if (!ran) return;
  if (last_running_.stack && ++loans_ <= kMostCarried) {
    missed.stack = last_running_.stack;
    missed.ranges = last_running_.ranges;
    missed.looks = 0;
  } else {
    missed.stack = &definitions_->host_stack(0);
    missed.ranges = nullptr;
  }
}

}  // namespace clprof::input
