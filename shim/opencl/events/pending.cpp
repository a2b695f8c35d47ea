#include "opencl/events/pending.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/own_time.hpp"
#include "opencl/events/collector.hpp"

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
uint64_t writer_of(uint64_t id) { return (id & PendingCommands::kIdMask) >> log::kCallNumberBits; }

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
  if (!wake_background_thread() || !is_far_behind() || stuck_at == Collector::batches_polled ||
      is_background_thread())
    return;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: reading device times");
  for (uint64_t seen = Collector::batches_polled, since = now(); is_far_behind();
       sleep_for(kMillisecond / 10)) {
    if (seen != Collector::batches_polled) seen = Collector::batches_polled, since = now();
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
  outcome.ever_collected = taken_ - (held_.size() - collected_);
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
  Collector collector(*this, cl, *log, Collector::kAllHaveEnded);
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
