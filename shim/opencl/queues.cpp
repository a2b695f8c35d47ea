#include "opencl/queues.hpp"

#include "core/own_time.hpp"
#include "opencl/devices.hpp"
#include "opencl/routes.hpp"

namespace clprof::shim::opencl {
namespace {

// A command behind a user event may never start, so exit waits this long only for a sign of life.
constexpr uint64_t kStallLimit = 200 * kMillisecond;

constinit std::atomic<uint32_t> queues_numbered = 0;
constinit std::atomic<uint32_t> contexts_numbered = 0;
constinit HandleMap<std::atomic<uint32_t>> contexts;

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

PendingCommands::Outcome Queue::collect(Occasion occasion) {
  if (pending.empty()) return {};
  constexpr std::array<size_t, 3> kPatience{16, 64, 20'000};
  // A collector that has lost its processor must not let a fast host fill memory with events.
  const bool must_wait =
      occasion == Occasion::host_waited || (occasion == Occasion::enqueue && pending.is_piling_up());
  return pending.collect(*driver, {.patience = out_of_order ? kPatience[static_cast<size_t>(occasion)] : 1,
                                   .wait_for_turn = must_wait});
}

void Queue::wait_unless_stalled(cl_command_queue handle, bool has_wait_list) {
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: waiting for CLPROF_SYNC");
  driver.load()->clFlush(handle);
  // A driver may call a command submitted while it still waits for an event.
  const bool may_be_held_back = has_wait_list || is_stalled_;
  for (uint64_t last_progress = now();; sleep_for(kMillisecond / 50)) {
    const auto outcome = collect(Occasion::host_waited);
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

void collect_after_wait(Queue* queue) {
  if (queue && !queue->pending.empty()) {
    queue->collect(Occasion::host_waited);
    if (Session* const session = Session::existing()) session->flush_if_cheap();
  }
}

void collect_all_queues() {
  queues.for_each([](Queue& queue) { queue.collect(Occasion::background); });
}

void collect_queues_at_exit(uint64_t deadline) {
  for (uint64_t last_progress = now();; sleep_for(kMillisecond)) {
    bool waiting = false;
    queues.for_each([&](Queue& queue) {
      const auto outcome = queue.collect(Occasion::background);
      waiting |= outcome.waiting;
      if (outcome.collected != 0 || outcome.submitted) last_progress = now();
    });
    if (!waiting || now() > std::min(deadline, last_progress + kStallLimit)) return;
  }
}

// The child still has to hide the forced flag, but the pending events are the parent's.
void reset_queues_after_fork() {
  queues_numbered = 0;
  queues.unlock_after_fork();
  contexts.unlock_after_fork();
  queues.for_each([](Queue& queue) {
    queue.log_id = 0;
    reset_after_fork(queue.pending);
  });
}

}  // namespace clprof::shim::opencl
