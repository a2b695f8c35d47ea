#include "opencl/pending.hpp"

#include <sched.h>

#include <algorithm>

namespace clprof::shim::opencl {
namespace {

// The other collector may be stuck in the driver behind something that we hold, so the wait is bounded.
constexpr uint64_t kTurnLimit = 100 * kMillisecond;
constexpr size_t kKeptCapacity = 16384;
constexpr size_t kPile = 4096;

// Logs and releases the command if it has ended. Returns its status.
[[gnu::flatten]] cl_int collect_one(const Driver& cl, ThreadLog& log, cl_event event, const Ticket& ticket) {
  cl_int status = CL_COMPLETE;
  const cl_int error =
      cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  if (error != CL_SUCCESS) status = std::min(error, CL_INVALID_EVENT);
  if (status > CL_COMPLETE) return status;
  if (status == CL_COMPLETE) {
    log::DeviceTimes times;  // zeroed, since some drivers report success without writing
    const auto get_time = cl.callable().clGetEventProfilingInfo;
    const auto read = [&](cl_profiling_info which, uint64_t& time) {
      forwarding = CLPROF_HOOK_ID(clGetEventProfilingInfo);  // a query runs no callback: one reset will do
      if (get_time(event, which, sizeof time, &time, nullptr) != CL_SUCCESS) time = 0;
    };
    read(CL_PROFILING_COMMAND_QUEUED, times.queued);
    read(CL_PROFILING_COMMAND_SUBMIT, times.submit);
    read(CL_PROFILING_COMMAND_START, times.start);
    read(CL_PROFILING_COMMAND_END, times.end);
    forwarding = 0;
    log.complete(ticket, times);
  } else {
    log.fail(ticket, status);
  }
  if (error == CL_SUCCESS) cl.clReleaseEvent(event);
  return status;
}

}  // namespace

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

  Outcome outcome;
  size_t at = sweep.patience > 1 ? std::max(cursor_, oldest_) : oldest_;
  for (size_t left = held_.size() - oldest_; left != 0 && sweep.patience != 0; --left, ++at) {
    if (at == held_.size()) at = oldest_;
    Command& command = held_[at];
    if (!command.event) continue;
    const cl_int status = collect_one(cl, *log, command.event, command.ticket);
    if (status > CL_COMPLETE) {
      outcome.running |= status != CL_QUEUED;
      --sweep.patience;
    } else {
      command.event = nullptr;
      ++outcome.collected;
    }
  }
  cursor_ = at;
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
