#pragma once

#include <algorithm>
#include <optional>

#include "core/thread/own_time.hpp"
#include "opencl/events/pending.hpp"

namespace clprof::shim::opencl {

// Logs and releases the commands that have ended. Their times are written a batch at a time.
class PendingCommands::Collector {
 public:
  static constexpr size_t kAllHaveEnded = SIZE_MAX;  // in place of a patience
  // Shows a waiting host that the background thread is getting on.
  static constinit inline std::atomic<uint64_t> batches_polled = 0;

  Collector(PendingCommands& commands, const Driver& cl, ThreadLog& log, size_t patience)
      : commands_(commands),
        cl_(cl),
        log_(log),
        logged_at_(commands.held_logged_at_),
        all_have_ended_(patience == kAllHaveEnded),
        patience_(patience) {}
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

  // The same, but it asks for the status only of what has an end.
  Command* sweep_passively(Command* at, Command* end, bool is_in_order) {
    while (at != end && patience_ != 0) {
      Command* const stop = at + std::min<size_t>(end - at, kBatch);
      if (is_in_order && may_have_ended(stop[-1].event)) at = sweep(at, stop);
      for (; at != stop && patience_ != 0; ++at) {
        if (at->event) may_have_ended(at->event) ? void(fill_batch<true>(at, at + 1)) : void(--patience_);
      }
      write_batch();
      batches_polled.fetch_add(1, std::memory_order_relaxed);
    }
    return at;
  }
  Outcome outcome() const { return outcome_; }

 private:
  static constexpr size_t kBatch = 64;
  static constexpr size_t kNoticeable = 2 * kBatch;  // fewer are not worth reading the clock for

  bool may_have_ended(cl_event event) const {
    cl_ulong end = 0;
    return event && cl_.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr) ==
                        CL_SUCCESS;
  }

  // rusticl marks the earlier commands as complete only after a wait for the last has returned.
  [[gnu::noinline, gnu::cold]] bool is_only_late(cl_event event, cl_int error, cl_int status) const {
    return all_have_ended_ && error == CL_SUCCESS && status > CL_COMPLETE &&
           query<cl_ulong>(cl_, &Driver::clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) != 0;
  }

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
      if ((error | status) != 0 && !is_only_late(event, error, status)) [[unlikely]] {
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
      if (at->id & ~kIdMask) [[unlikely]] {
        filled_->id = take_flags(*at, &times);
      }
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
    log_.fail({take_flags(command, nullptr), logged_at_},
              error == CL_SUCCESS ? status : std::min(error, CL_INVALID_EVENT));
    ++outcome_.collected;
    cl_event event = std::exchange(command.event, nullptr);
    if (error == CL_SUCCESS) cl_.clReleaseEvent(event);
  }

  // Returns the plain id.
  [[gnu::noinline]] uint64_t take_flags(const Command& command, log::DeviceTimes* times) {
    if (command.id & kTouchesHost) --commands_.touching_;
    if (!(command.id & kHasLead)) return command.id & kIdMask;
    std::unique_lock lock(commands_.mutex_);
    const Lead lead = commands_.leads_.extract(command.event).mapped();
    lock.unlock();
    if (times) start_at(lead, *times);
    cl_.clReleaseEvent(lead.marker);
    return command.id & kIdMask;
  }

  // For some drivers a command buffer's event is only a marker behind its work, and covers little of it.
  void start_at(Lead lead, log::DeviceTimes& times) const {
    const auto stamp = [&](cl_profiling_info which) {
      return query<cl_ulong>(cl_, &Driver::clGetEventProfilingInfo, lead.marker, which);
    };
    const uint64_t queued = stamp(CL_PROFILING_COMMAND_QUEUED);
    const uint64_t start = lead.has_waited ? stamp(CL_PROFILING_COMMAND_END) : queued;
    if (start != 0 && start < times.start && times.end - times.start < times.start - start)
      times = {.queued = queued,
               .submit = std::clamp(stamp(CL_PROFILING_COMMAND_SUBMIT), std::min(queued, start), start),
               .start = start,
               .end = times.end};
  }

  void write_batch() {
    const std::span<const log::Completion> done(batch_, std::exchange(filled_, batch_));
    if (!done.empty()) log_.complete(done, logged_at_);
    outcome_.collected += done.size();
  }

  PendingCommands& commands_;
  const Driver& cl_;
  ThreadLog& log_;
  const uint64_t logged_at_;
  const bool all_have_ended_;
  size_t patience_;
  Outcome outcome_;
  std::optional<OwnTime> own_time_;
  union {  // so that it is not zeroed
    log::Completion batch_[kBatch];
  };
  log::Completion* filled_ = batch_;
};

}  // namespace clprof::shim::opencl
