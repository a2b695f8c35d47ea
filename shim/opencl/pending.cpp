#include "opencl/pending.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "core/own_time.hpp"

namespace clprof::shim::opencl {
namespace {

// The other collector may be stuck in the driver behind something that we hold, so the wait is bounded.
constexpr uint64_t kTurnLimit = 100 * kMillisecond;
constexpr size_t kKeptCapacity = 16384;
constexpr size_t kPile = 4096;

}  // namespace

// Logs and releases the commands that have ended. Their times are written a batch at a time.
class PendingCommands::Collector {
 public:
  Collector(const Driver& cl, ThreadLog& log, uint64_t logged_at, size_t patience)
      : cl_(cl), log_(log), logged_at_(logged_at), patience_(patience) {}
  ~Collector() { write_batch(); }

  // Returns where it stopped: at the end, or on running out of patience.
  Command* sweep(Command* at, Command* end) {
    while (at != end && patience_ != 0) {
      if (outcome_.collected >= kNoticeable && !own_time_) own_time_.emplace("clprof: reading device times");
      Command* const stop = at + std::min<size_t>(end - at, kBatch);
      at = cl_.is_past_our_layer() ? fill_batch<false>(at, stop) : fill_batch<true>(at, stop);
      write_batch();
    }
    return at;
  }
  Outcome outcome() const { return outcome_; }

 private:
  static constexpr size_t kBatch = 64;
  static constexpr size_t kNoticeable = 2 * kBatch;  // fewer are not worth reading the clock for

  template <bool kMarksCalls>
  Command* fill_batch(Command* at, const Command* end) {
    const cl_icd_dispatch& next = cl_.callable();
    for (; at != end; ++at) {
      cl_event event = at->event;
      if (!event) continue;
      cl_int status = CL_COMPLETE;
      if (kMarksCalls) forwarding = CLPROF_HOOK_ID(clGetEventInfo);
      const cl_int error =
          next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
      if (kMarksCalls) forwarding = 0;
      if ((error | status) != 0) [[unlikely]] {
        note_incomplete(*at, error, status);
        if (patience_ == 0) return at + 1;
        continue;
      }
      // Zeroed, since some drivers report success without writing.
      log::DeviceTimes& times = (*filled_ = {at->id, {}}).times;
      const auto read = [&, get = next.clGetEventProfilingInfo](cl_profiling_info which, uint64_t& time) {
        if (kMarksCalls) forwarding = CLPROF_HOOK_ID(clGetEventProfilingInfo);
        if (get(event, which, sizeof time, &time, nullptr) != CL_SUCCESS) [[unlikely]] {
          time = 0;
        }
      };
      read(CL_PROFILING_COMMAND_QUEUED, times.queued);
      read(CL_PROFILING_COMMAND_SUBMIT, times.submit);
      read(CL_PROFILING_COMMAND_START, times.start);
      read(CL_PROFILING_COMMAND_END, times.end);
      if (kMarksCalls) forwarding = 0;  // these queries run no callback, so one reset will do
      ++filled_;
      at->event = nullptr;
      next.clReleaseEvent(event);
    }
    return at;
  }

  [[gnu::noinline]] void note_incomplete(Command& command, cl_int error, cl_int status) {
    if (error == CL_SUCCESS && status > CL_COMPLETE) {
      outcome_.submitted |= status != CL_QUEUED;
      outcome_.running |= status == CL_RUNNING;
      --patience_;
      return;
    }
    log_.fail({command.id, logged_at_}, error == CL_SUCCESS ? status : std::min(error, CL_INVALID_EVENT));
    ++outcome_.collected;
    cl_event event = std::exchange(command.event, nullptr);
    if (error == CL_SUCCESS) cl_.clReleaseEvent(event);
  }

  void write_batch() {
    const std::span<const log::Completion> done(batch_, std::exchange(filled_, batch_));
    if (!done.empty()) log_.complete(done, logged_at_);
    outcome_.collected += done.size();
  }

  const Driver& cl_;
  ThreadLog& log_;
  const uint64_t logged_at_;
  size_t patience_;
  Outcome outcome_;
  std::optional<OwnTime> own_time_;
  union {  // so that it is not zeroed
    log::Completion batch_[kBatch];
  };
  log::Completion* filled_ = batch_;
};

class PendingCommands::Turn {
 public:
  Turn(PendingCommands& commands, bool wait) : collector_(commands.collector_) {
    const void* const me = &forwarding;  // any address that is this thread's own
    for (uint64_t deadline = 0;; sched_yield()) {
      const void* other = nullptr;
      taken_ = collector_.compare_exchange_strong(other, me, std::memory_order_acquire);
      if (taken_ || !wait || other == me) break;
      if (deadline == 0) deadline = now() + kTurnLimit;
      if (now() > deadline) break;
    }
  }
  ~Turn() {
    if (taken_) collector_.store(nullptr, std::memory_order_release);
  }
  explicit operator bool() const { return taken_; }

 private:
  std::atomic<const void*>& collector_;
  bool taken_ = false;
};

bool PendingCommands::is_piling_up() {
  const std::lock_guard lock(mutex_);
  return incoming_.size() >= kPile && incoming_.size() % kPile < kCollectEvery;
}

void PendingCommands::take_incoming() {
  const std::lock_guard lock(mutex_);
  held_logged_at_ = incoming_logged_at_;
  if (held_.empty()) return held_.swap(incoming_);
  guarded([this] {
    held_.insert(held_.end(), incoming_.begin(), incoming_.end());
    incoming_.clear();
  });
}

void PendingCommands::compact() {
  if (collected_ * 2 < held_.size()) return;
  const auto is_collected = [](const Command& command) { return !command.event; };
  if (collected_ == held_.size()) {
    held_.clear();
    cursor_ = 0;
  } else {
    cursor_ -= std::count_if(held_.begin(), held_.begin() + cursor_, is_collected);
    std::erase_if(held_, is_collected);
  }
  collected_ = oldest_ = 0;
  if (!held_.empty()) return;
  if (held_.capacity() > kKeptCapacity) held_ = std::vector<Command>();
  const std::lock_guard lock(mutex_);
  if (incoming_.empty()) any_.store(false, std::memory_order_release);
}

PendingCommands::Outcome PendingCommands::collect(const Driver& cl, Sweep sweep) {
  if (empty()) return {};
  const KeepErrno keep_errno;
  const Turn turn(*this, sweep.wait_for_turn);
  ThreadLog* const log = ThreadLog::current();
  if (!turn || !log) return {.waiting = true};
  take_incoming();

  const size_t first = sweep.patience > 1 ? std::clamp(cursor_, oldest_, held_.size()) : oldest_;
  Command* const all = held_.data();
  Collector collector(cl, *log, held_logged_at_, sweep.patience);
  cursor_ = collector.sweep(all + first, all + held_.size()) - all;
  if (cursor_ == held_.size()) cursor_ = collector.sweep(all + oldest_, all + first) - all;
  Outcome outcome = collector.outcome();
  collected_ += outcome.collected;
  outcome.waiting = collected_ != held_.size();
  compact();
  while (oldest_ < held_.size() && !held_[oldest_].event) ++oldest_;
  return outcome;
}

void PendingCommands::inspect(cl_event event, const std::function<void(bool)>& use) {
  const Turn turn(*this, true);
  if (!turn) return use(false);
  take_incoming();
  use(std::any_of(held_.rbegin(), held_.rend(),
                  [event](const Command& each) { return each.event == event; }));
}

}  // namespace clprof::shim::opencl
