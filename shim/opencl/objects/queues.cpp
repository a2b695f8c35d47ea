#include "opencl/objects/queues.hpp"

#include "core/basics/per_process.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "opencl/objects/devices.hpp"
#include "opencl/routes/routes.hpp"

namespace clprof::shim::opencl {
namespace {

// A command behind a user event may never start, so exit waits this long only for a sign of life.
constexpr uint64_t kStallLimit = 200 * kMillisecond;

CLPROF_PER_PROCESS std::atomic<uint32_t> queues_numbered = 0;
constinit std::atomic<uint32_t> contexts_numbered = 0;
constinit HandleMap<std::atomic<uint32_t>> contexts;
constinit std::atomic<bool> shares_memory = false;
constinit std::atomic<uint64_t> rounds = 0;

uint32_t number_of(cl_context context) {
  std::atomic<uint32_t>& number = contexts.find_or_add(context);
  if (uint32_t none = 0; number == 0) number.compare_exchange_strong(none, ++contexts_numbered);
  return number;
}

}  // namespace

constinit HandleMap<Queue> queues;

uint32_t Queue::define() {
  Session* const session = Session::get();
  if (!session) return 0;
  const log::QuietScope quiet;
  guarded([&] {
    const uint32_t id = session->define(log::QueueRecord{.device = device_in_log(*driver, device, *session),
                                                         .number = ++queues_numbered,
                                                         .out_of_order = out_of_order,
                                                         .context = number_of(context)});
    uint32_t none = 0;
    log_id.compare_exchange_strong(none, id);
  });
  return log_id;
}

PendingCommands::Outcome Queue::poll(bool asks_status) {
  constexpr size_t kPatienceOutOfOrder = 20'000;
  if (pending.empty()) return {};
  return pending.poll(*driver, {out_of_order ? kPatienceOutOfOrder : 1, asks_status});
}

void Queue::wait_unless_stalled(cl_command_queue handle, bool has_wait_list) {
  driver.load()->clFlush(handle);
  // A driver may call a command submitted while it still waits for an event.
  const bool may_be_held_back = has_wait_list || is_stalled_;
  for (uint64_t last_progress = now();; sleep_for(kMillisecond / 50)) {
    const auto outcome = poll(true);
    if (!outcome.waiting || outcome.collected != 0 ||
        (may_be_held_back ? outcome.running : outcome.submitted)) {
      is_stalled_ = false;
      last_progress = now();
    }
    if (now() > last_progress + kStallLimit) is_stalled_ = true;
    if (!outcome.waiting || is_stalled_) return;
  }
}

Queue* adopt_queue(const Driver& cl, cl_command_queue handle) {
  const log::QuietScope quiet;
  Queue* queue = nullptr;
  guarded([&] { queue = &queues.find_or_add(handle); });
  if (!queue) return nullptr;
  const auto properties =
      query<cl_command_queue_properties>(cl, &Driver::clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  queue->driver = &shortest_route(cl, handle);
  queue->device = query<cl_device_id>(cl, &Driver::clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE);
  queue->context = query<cl_context>(cl, &Driver::clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT);
  queue->out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  queue->timed = properties & CL_QUEUE_PROFILING_ENABLE;
  queue->forced = false;
  queue->asked_properties.reset();
  queue->log_id = 0;
  const uint32_t id = queue->id_in_log();
  if (Session* const session = Session::existing())
    session->note(log::LabelRecord{.handle = reinterpret_cast<uintptr_t>(handle), .queue = id});
  return queue;
}

Queue* queue_of(const Driver& cl, cl_event event) {
  return event ? queues.find(
                     query<cl_command_queue>(cl, &Driver::clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE))
               : nullptr;
}

void collect_after_wait(Queue* queue, PendingCommands::Finished finished) {
  if (!queue || queue->pending.empty()) return;
  finished.is_in_order = !queue->out_of_order;
  queue->pending.collect(*queue->driver, finished);
  if (const Session* const session = Session::existing()) session->flush_soon();
}

void let_events_go(const Queue& queue) {
  if (queue.pending.empty() || is_background_thread() || !wake_background_thread()) return;
  const log::QuietScope quiet;
  for (const uint64_t deadline = now() + 20 * kMillisecond, first = rounds;
       rounds < first + 2 && now() < deadline && !queue.pending.empty();) {
    sleep_for(kMillisecond / 20);
    wake_background_thread();
  }
}

void note_shared_memory() { shares_memory.store(true, std::memory_order_relaxed); }

bool may_touch_host() {
  bool may = false;
  queues.for_each([&](const Queue& queue) {
    may |=
        queue.pending.has_touching() || queue.may_touch_unseen || (shares_memory && !queue.pending.empty());
  });
  return may;
}

void collect_all_queues() {
  queues.for_each([](Queue& queue) { queue.poll(); });
  ++rounds;
}

// Alone, the process would be gone before its queued work could use memory that it has freed.
void collect_queues_at_exit(uint64_t deadline) {
  collect_all_queues();
  for (uint64_t last_progress = now(); !may_touch_host(); sleep_for(kMillisecond)) {
    bool waiting = false;
    queues.for_each([&](Queue& queue) {
      const auto outcome = queue.poll(now() < deadline);
      waiting |= outcome.waiting;
      if (outcome.collected != 0 || outcome.submitted) last_progress = now();
    });
    if (!waiting || now() > std::min(deadline, last_progress + kStallLimit)) return;
  }
}

// Other threads may go on adding work, and that is not waited for.
uint64_t catch_up_with_queues(uint64_t deadline) {
  uint64_t total = 0;
  queues.for_each([&](Queue& queue) {
    const uint64_t given = queue.pending.count();
    total += given;
    for (uint64_t last_progress = now();; sleep_for(kMillisecond / 10)) {
      const auto outcome = queue.poll(true);
      if (outcome.collected != 0 || outcome.submitted) last_progress = now();
      if (!outcome.waiting || outcome.ever_collected >= given || is_exiting() ||
          now() > std::min(deadline, last_progress + kStallLimit))
        return;
    }
  });
  return total;
}

// The child still has to hide the forced flag, but the pending events are the parent's.
void reset_queues_after_fork() {
  queues.for_each([](Queue& queue) {
    queue.log_id = 0;
    queue.may_touch_unseen = false;
    reset_after_fork(queue.pending);
  });
}

}  // namespace clprof::shim::opencl
