#pragma once

#include <vector>

#include "core/light_mutex.hpp"
#include "core/thread_log.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// One queue's commands whose times have not been read yet, oldest first.
//
// The driver is never called under the lock that enqueues take: it may run the host's callbacks, or wait
// for a thread that does. Instead one thread at a time takes the role of collector.
class PendingCommands {
 public:
  struct Sweep {
    size_t patience = 1;  // unfinished commands to look past; more than one only helps out of order
    bool wait_for_turn = false;
  };
  struct Outcome {
    size_t collected = 0;
    bool waiting = false;    // something is left
    bool submitted = false;  // and the device has been given it
    bool running = false;    // and has started it, which not every driver reports
  };

  // Takes over a reference to the event. True when it is time to collect.
  bool add(cl_event event, Ticket ticket) {
    const std::lock_guard lock(mutex_);
    const Command command{event, ticket.id};
    incoming_.push_back(command);  // unlike its overload for temporaries, this one is inlined
    incoming_logged_at_ = std::max(incoming_logged_at_, ticket.logged_at);
    any_.store(true, std::memory_order_relaxed);
    return incoming_.size() % kCollectEvery == 0;
  }

  bool empty() const { return !any_.load(std::memory_order_acquire); }
  // True once for every few thousand commands that no collector has looked at.
  bool is_piling_up();
  Outcome collect(const Driver& cl, Sweep sweep);
  // Calls `use(held)`, where `held` says whether we have a reference to `event`, and stays true meanwhile.
  void inspect(cl_event event, const std::function<void(bool)>& use);

 private:
  static constexpr uint32_t kCollectEvery = 64;

  struct Command {
    cl_event event;  // null once collected
    uint64_t id;
  };
  class Collector;
  class Turn;

  void take_incoming();
  void compact();

  LightMutex mutex_;
  std::vector<Command> incoming_;
  uint64_t incoming_logged_at_ = 0;  // the latest of the tickets'
  std::atomic<bool> any_ = false;

  std::atomic<const void*> collector_ = nullptr;  // the thread that may touch the rest
  std::vector<Command> held_;
  uint64_t held_logged_at_ = 0;
  size_t collected_ = 0;
  size_t oldest_ = 0;
  size_t cursor_ = 0;  // where an out-of-order sweep goes on
};

}  // namespace clprof::shim::opencl
