#pragma once

#include <map>
#include <vector>

#include "core/basics/light_mutex.hpp"
#include "core/thread/thread_log.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// One queue's commands whose times have not been read yet, oldest first.
//
// The driver is never called under the lock that enqueues take: it may run the host's callbacks, or wait
// for a thread that does. Instead one thread at a time takes the role of collector.
//
// Asking for an unfinished event's status is not passive: rusticl waits for the kernel, AMD's driver drains
// the GPU, and Intel's flushes. So the host's threads ask only about what they have waited for.
class PendingCommands {
 public:
  // Flags in a command's id.
  static constexpr uint64_t kTouchesHost = uint64_t{1} << 63, kHasLead = uint64_t{1} << 62;
  static constexpr uint64_t kIdMask = ~(kTouchesHost | kHasLead);

  // What the host knows to have ended. Only one of the first three is set.
  struct Finished {
    uint64_t count = 0;  // the first so many
    cl_event event = nullptr;
    uint64_t id = 0;
    bool is_in_order = false;  // so those that the same thread enqueued before have ended too
  };
  struct Poll {
    size_t patience = 1;       // unfinished commands to look past; more than one only helps out of order
    bool asks_status = false;  // otherwise it only asks for the time of the end, which is passive
  };
  struct Outcome {
    size_t collected = 0;
    uint64_t ever_collected = 0;
    bool waiting = false;    // something is left
    bool submitted = false;  // and the device has been given it
    bool running = false;    // and has started it, which not every driver reports
  };

  // Takes over a reference to the event. True when it is time to call `hand_over`.
  bool add(cl_event event, Ticket ticket) {
    const std::lock_guard lock(mutex_);
    const Command command{event, ticket.id};
    incoming_.push_back(command);  // unlike its overload for temporaries, this one is inlined
    incoming_logged_at_ = std::max(incoming_logged_at_, ticket.logged_at);
    any_.store(true, std::memory_order_relaxed);
    return incoming_.size() % kHandOverEvery == 0;
  }
  // These come before `add`, for each flag. A lead is a marker that was enqueued just before the command.
  void expect_touching() { ++touching_; }
  void expect_lead(cl_event event, cl_event lead, bool has_waited);
  // Wakes the background thread, and if it is far behind, gives it time.
  void hand_over();

  bool empty() const { return !any_.load(std::memory_order_acquire); }
  bool has_touching() const { return touching_ != 0; }
  // Of all that were ever added.
  uint64_t count();

  void collect(const Driver& cl, Finished finished);
  // For the background thread.
  Outcome poll(const Driver& cl, Poll how);
  // Calls `use(held)`, where `held` says whether we have a reference to `event`, and stays true meanwhile.
  void inspect(cl_event event, const std::function<void(bool)>& use);

 private:
  static constexpr uint32_t kHandOverEvery = 2048;

  struct Command {
    cl_event event;  // null once collected
    uint64_t id;
  };
  struct Lead {
    cl_event marker;
    bool has_waited;  // for just what the command waits for
  };
  class Collector;
  class Turn;

  bool is_latest(const Finished& finished);
  std::span<Command> up_to(const Finished& finished);
  void take_incoming();
  Outcome tidy_up(Outcome outcome);
  void compact();

  LightMutex mutex_;
  std::vector<Command> incoming_;
  uint64_t incoming_logged_at_ = 0;  // the latest of the tickets'
  uint64_t taken_ = 0;
  Command last_taken_{};
  std::map<cl_event, Lead> leads_;
  std::atomic<bool> any_ = false;
  std::atomic<size_t> touching_ = 0;

  std::atomic<const void*> collector_ = nullptr;  // the thread that may touch the rest
  std::vector<Command> held_;
  uint64_t held_logged_at_ = 0;
  size_t collected_ = 0;
  size_t oldest_ = 0;
  size_t cursor_ = 0;  // where an out-of-order poll goes on
  uint64_t stalled_id_ = 0, stalled_since_ = 0;
};

}  // namespace clprof::shim::opencl
