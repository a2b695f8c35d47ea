#pragma once

#include "core/basics/handle_map.hpp"
#include "opencl/events/pending.hpp"

namespace clprof::shim::opencl {

struct Queue {
  std::atomic<const Driver*> driver = nullptr;
  std::atomic<cl_device_id> device = nullptr;
  std::atomic<cl_context> context = nullptr;
  std::atomic<bool> out_of_order = false;
  std::atomic<bool> timed = false;   // profiling is on
  std::atomic<bool> forced = false;  // although the host did not ask for it
  std::atomic<uint32_t> log_id = 0;
  // Since the last clFinish it has had a callback, or an untimed command that touches the host's memory.
  std::atomic<bool> may_touch_unseen = false;
  // The list that the host gave at creation, if the driver saw another.
  std::optional<std::vector<cl_queue_properties>> asked_properties;
  PendingCommands pending;

  uint32_t id_in_log() {
    const uint32_t id = log_id.load(std::memory_order_relaxed);
    return id != 0 ? id : define();
  }
  PendingCommands::Outcome poll(bool asks_status = false);

  // For CLPROF_SYNC. It gives up on a command that does not start, as behind a user event, where clFinish
  // would hang.
  void wait_unless_stalled(cl_command_queue handle, bool has_wait_list);

 private:
  uint32_t define();

  std::atomic<bool> is_stalled_ = false;
};

extern constinit HandleMap<Queue> queues;

// Takes note of a valid queue, which is new or was made where we could not see. Null if memory has run out.
Queue* adopt_queue(const Driver& cl, cl_command_queue handle);

Queue* queue_of(const Driver& cl, cl_event event);

// After a call in which the host waited for `queue`, which may be null.
void collect_after_wait(Queue* queue, PendingCommands::Finished finished);
// Gives the background thread a moment to let go of the events that have ended.
void let_events_go(const Queue& queue);

// From now on any command may use the host's memory: through a buffer that lies in it, or a shared pointer.
void note_shared_memory();
bool may_touch_host();

void collect_all_queues();
void collect_queues_at_exit(uint64_t deadline);
uint64_t catch_up_with_queues(uint64_t deadline);
void reset_queues_after_fork();

}  // namespace clprof::shim::opencl
