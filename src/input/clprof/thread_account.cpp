#include "input/clprof/thread_account.hpp"

#include <cmath>
#include <optional>

namespace clprof::input {
namespace {

// In periods. What chance has left over in one part of a run must not be spent in another, and less than the
// margin overrules no look at a line that computes.
constexpr int kMostCarried = 32, kMargin = 3;

Time periods(const HostSample& sample, int count) {
  return std::min(sample.stack->process->sample_period, kLongestRun / kMostCarried) * count;
}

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
  left_ = {left_.running + times.running, left_.queued + times.queued};
  const bool is_asleep = sample.state == ThreadState::blocked || sample.state == ThreadState::waiting_for_gil;
  Looks& looks =
      looks_at_
          .try_emplace({sample.stack, sample.stack->innermost ? nullptr : sample.ranges}, Looks{sample.start})
          .first->second;
  ++looks.all;
  looks.blocked += sample.state == ThreadState::blocked;

  // A thread that gets no processor stands as still as one that sleeps.
  const Time starved = std::min(sample.still_until - sample.start,
                                times.queued - (is_asleep ? sample.end - sample.still_until : 0));
  std::optional<HostSample> tail;
  if (starved > periods(sample, 1) / 2) {
    tail = cut_tail(sample, starved);
    tail->state = ThreadState::waiting_for_processor;
    left_.queued -= starved;
  }
  if (!is_asleep) {
    settle_ready(sample, looks, was_late);
  } else if (was_late) {
    settle_late(sample, looks, settled);
  }
  settled.push_back(sample);
  if (tail) settled.push_back(*tail);

  const Time most = periods(sample, kMostCarried);
  left_ = {std::clamp(left_.running, -most, most), std::min(left_.queued, most)};
}

// A thread that is ready on a line where it also sleeps has most likely been woken, and has not run yet. So
// such lines have the first claim on the time in wait, and the others on the time on a processor.
void ThreadAccount::settle_ready(HostSample& sample, const Looks& looks, bool was_late) {
  const Time length = length_of(sample), margin = periods(sample, kMargin);
  const bool sleeps_here = looks.blocked * 64 > looks.all;
  if (sleeps_here ? left_.queued > length / 2
                  : left_.queued > length / 2 + margin && left_.running < length / 2) {
    sample.state = ThreadState::waiting_for_processor;
    left_.queued -= length;
  } else if (sleeps_here && left_.running < -margin) {
    sample.state = ThreadState::blocked;
  } else {
    left_.running -= length;
    if (!sleeps_here && !was_late) last_running_ = sample;
  }
}

// The look has missed whatever ran when it was due. The best guess is where the thread was last found
// running, if that was between two of its sleeps here.
void ThreadAccount::settle_late(HostSample& sample, const Looks& looks, std::vector<HostSample>& settled) {
  const Time still = sample.still_until - sample.start;
  const Time length = still == 0 ? length_of(sample) : std::min(still, periods(sample, 1));
  const bool ran = left_.running >= length;
  if (length == 0 || (!ran && left_.queued < length)) return;
  HostSample& missed = still == 0 ? sample : settled.emplace_back(cut_head(sample, length));
  (ran ? left_.running : left_.queued) -= length;
  missed.state = ran ? ThreadState::running : ThreadState::waiting_for_processor;
  if (!ran) return;
  const bool has_guess = last_running_.start > looks.first;
  missed.stack = has_guess ? last_running_.stack : &definitions_->host_stack(0);
  missed.ranges = has_guess ? last_running_.ranges : nullptr;
  if (has_guess) missed.looks = 0;
}

}  // namespace clprof::input
