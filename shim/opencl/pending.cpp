#include "opencl/pending.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "core/lifecycle.hpp"
#include "core/own_time.hpp"

namespace clprof::shim::opencl {
namespace {

// The other collector may be stuck in the driver behind something that we hold, so the wait is bounded.
constexpr uint64_t kTurnLimit = 100 * kMillisecond;
constexpr size_t kKeptCapacity = 16384;
constexpr size_t kFarBehind = 8192;
// How far from either end a command is looked for. The background thread gets to the others.
constexpr size_t kSearched = 1024;
// A command that has failed has no times, and some drivers finish one only when they are asked.
constexpr uint64_t kStallBeforeAsking = kSecond;
constexpr size_t kAllHaveEnded = SIZE_MAX;  // in place of a patience
constexpr uint64_t kIdMask = ~(PendingCommands::kTouchesHost | PendingCommands::kHasLead);

constinit std::atomic<uint64_t> batches_polled = 0;

uint64_t writer_of(uint64_t id) { return (id & kIdMask) >> log::kCallNumberBits; }

}  // namespace

// Logs and releases the commands that have ended. Their times are written a batch at a time.
class PendingCommands::Collector {
 public:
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

void PendingCommands::expect_lead(cl_event event, cl_event lead, bool has_waited) {
  const std::lock_guard lock(mutex_);
  leads_[event] = {lead, has_waited};
}

// A fast host must not fill memory with events. But nor must it wait for a collector that the driver holds
// up.
void PendingCommands::hand_over() {
  constexpr uint64_t kPatience = 5 * kMillisecond;
  static constinit std::atomic<uint64_t> stuck_at = UINT64_MAX;
  const auto is_far_behind = [this] {
    const std::lock_guard lock(mutex_);
    return incoming_.size() >= kFarBehind;
  };
  if (!wake_background_thread() || !is_far_behind() || stuck_at == batches_polled || is_background_thread())
    return;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: reading device times");
  for (uint64_t seen = batches_polled, since = now(); is_far_behind(); sleep_for(kMillisecond / 10)) {
    if (seen != batches_polled) seen = batches_polled, since = now();
    if (now() > since + kPatience) return void(stuck_at = seen);
  }
}

uint64_t PendingCommands::count() {
  const std::lock_guard lock(mutex_);
  return taken_ + incoming_.size();
}

bool PendingCommands::is_latest(const Finished& finished) {
  const std::lock_guard lock(mutex_);
  const Command& latest = incoming_.empty() ? last_taken_ : incoming_.back();
  return finished.count == taken_ + incoming_.size() ||
         (finished.is_in_order && (finished.event == latest.event || finished.id >= (latest.id & kIdMask)));
}

void PendingCommands::take_incoming() {
  const std::lock_guard lock(mutex_);
  if (incoming_.empty()) return;
  held_logged_at_ = incoming_logged_at_;
  guarded([this] {
    const size_t count = incoming_.size();
    held_.empty() ? held_.swap(incoming_)
                  : void(held_.insert(held_.end(), incoming_.begin(), incoming_.end()));
    incoming_.clear();
    taken_ += count;
    last_taken_ = held_.back();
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

PendingCommands::Outcome PendingCommands::tidy_up(Outcome outcome) {
  collected_ += outcome.collected;
  outcome.waiting = collected_ != held_.size();
  compact();
  while (oldest_ < held_.size() && !held_[oldest_].event) ++oldest_;
  return outcome;
}

// From the oldest to the last that has finished.
std::span<PendingCommands::Command> PendingCommands::up_to(const Finished& finished) {
  const std::span all = std::span(held_).subspan(oldest_);
  if (finished.count != 0)
    return all.first(all.size() - std::min<uint64_t>(all.size(), taken_ - std::min(taken_, finished.count)));
  const auto matches = [&](const Command& command) {
    if (finished.event) return command.event == finished.event;
    const uint64_t id = command.id & kIdMask;
    return id == finished.id ||
           (finished.is_in_order && writer_of(id) == writer_of(finished.id) && id < finished.id);
  };
  const size_t searched = std::min(all.size(), kSearched);
  for (size_t step = 0; step < searched; ++step) {
    if (matches(all[all.size() - 1 - step])) return all.first(all.size() - step);
    if (finished.event && matches(all[step])) return all.first(step + 1);
  }
  return {};
}

// While later work is pending, the background thread may be held up in the driver, and is not waited for.
void PendingCommands::collect(const Driver& cl, Finished finished) {
  const KeepErrno keep_errno;
  const Turn turn(*this, is_latest(finished));
  ThreadLog* const log = ThreadLog::current();
  if (!turn || !log) return;
  take_incoming();
  const std::span known = up_to(finished);
  if (known.empty()) return;
  Command* const end = known.data() + known.size();
  Collector collector(*this, cl, *log, kAllHaveEnded);
  if (finished.count != 0) {
    collector.sweep(known.data(), end);
  } else {
    // Another thread's command may have reached the driver after this one, and still be here before it.
    const auto is_sure = [writer = writer_of(known.back().id)](const Command& each) {
      return writer_of(each.id) == writer;
    };
    for (Command* at = finished.is_in_order ? known.data() : end - 1; at != end;) {
      at = std::find_if(at, end, is_sure);
      at = collector.sweep(at, std::find_if_not(at, end, is_sure));
    }
  }
  tidy_up(collector.outcome());
}

PendingCommands::Outcome PendingCommands::poll(const Driver& cl, Poll how) {
  if (empty()) return {};
  const KeepErrno keep_errno;
  const Turn turn(*this, false);
  ThreadLog* const log = ThreadLog::current();
  if (!turn || !log) return {.waiting = true};
  take_incoming();
  const uint64_t oldest_id = oldest_ < held_.size() ? held_[oldest_].id : 0;
  const bool has_stalled = std::exchange(stalled_id_, oldest_id) == oldest_id;
  const bool must_ask = has_stalled && now() > stalled_since_ + kStallBeforeAsking;
  if (!has_stalled || must_ask) stalled_since_ = now();
  if (must_ask && !how.asks_status) how = {.patience = 1, .asks_status = true};

  const size_t first = how.patience > 1 ? std::clamp(cursor_, oldest_, held_.size()) : oldest_;
  Command* const all = held_.data();
  Collector collector(*this, cl, *log, how.patience);
  const auto sweep = [&](size_t from, size_t to) {
    return (how.asks_status ? collector.sweep(all + from, all + to)
                            : collector.sweep_passively(all + from, all + to, how.patience == 1)) -
           all;
  };
  cursor_ = sweep(first, held_.size());
  if (cursor_ == held_.size()) cursor_ = sweep(oldest_, first);
  return tidy_up(collector.outcome());
}

void PendingCommands::inspect(cl_event event, const std::function<void(bool)>& use) {
  const Turn turn(*this, true);
  if (!turn) return use(false);
  take_incoming();
  use(std::any_of(held_.rbegin(), held_.rend(),
                  [event](const Command& each) { return each.event == event; }));
}

}  // namespace clprof::shim::opencl
