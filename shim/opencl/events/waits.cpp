#include "opencl/events/waits.hpp"

#include "core/basics/hashing.hpp"
#include "opencl/hooks/host_call.hpp"
#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {
namespace {

// The latest events, each in a slot that its handle picks. A later event takes the slot over, so nothing
// grows and nothing is locked. `check` shows a reader that the other two are of its event, and were written
// together.
struct Slot {
  std::atomic<uint64_t> id, queue, check;
};
constexpr unsigned kSlotBits = 13;
constinit Slot slots[1 << kSlotBits]{};
constinit std::atomic<uint64_t> forks = 0;
constinit std::atomic<uint64_t> user_events = 0;

Slot& slot_of(cl_event event) {
  return slots[reinterpret_cast<uintptr_t>(event) * kHashMultiplier >> (64 - kSlotBits)];
}

uint64_t check_of(cl_event event, uint64_t id, uint64_t queue) {
  return ((id + forks.load(std::memory_order_relaxed)) * kHashMultiplier + queue) * kHashMultiplier +
         reinterpret_cast<uintptr_t>(event);
}

struct Origin {
  uint64_t id = 0;
  uint64_t queue = 0;
};

Origin origin_of(cl_event event) {
  const Slot& slot = slot_of(event);
  const Origin origin{slot.id.load(std::memory_order_relaxed), slot.queue.load(std::memory_order_relaxed)};
  return slot.check.load(std::memory_order_relaxed) == check_of(event, origin.id, origin.queue) ? origin
                                                                                                : Origin();
}

}  // namespace

void note_event(cl_event event, uint64_t id, const Queue* queue) {
  Slot& slot = slot_of(event);
  slot.id.store(id, std::memory_order_relaxed);
  slot.queue.store(reinterpret_cast<uintptr_t>(queue), std::memory_order_relaxed);
  slot.check.store(check_of(event, id, reinterpret_cast<uintptr_t>(queue)), std::memory_order_relaxed);
}

bool log_waits(ThreadLog& log, const Queue* queue, cl_uint count, const cl_event* events) {
  if (!queue || !events) return true;
  bool has_unnamed = false;
  for (cl_event event : std::span(events, count)) {
    const Origin origin = origin_of(event);
    if (origin.queue == reinterpret_cast<uintptr_t>(queue) && !queue->out_of_order) continue;
    if (origin.id != 0) log.write(log::WaitRecord{.call = origin.id});
    has_unnamed |= origin.id == 0;
  }
  return has_unnamed;
}

void forget_events_after_fork() { ++forks; }

// Its id is that of the call that will end it.
cl_event hook::clCreateUserEvent(const Driver& cl, cl_context context, cl_int* error) {
  cl_event event = cl.clCreateUserEvent(context, error);
  if (event) note_event(event, log::kSignalIdBase + ++user_events, nullptr);
  return event;
}

cl_int hook::clSetUserEventStatus(const Driver& cl, cl_event event, cl_int status) {
  const uint64_t id = origin_of(event).id;
  if (id < log::kSignalIdBase) return cl.clSetUserEventStatus(event, status);
  const HostCall host_call = begin_host_call({.call = __func__, .kind = Kind::signal}, id);
  const cl_int result = cl.clSetUserEventStatus(event, status);
  host_call.returned(result);
  return result;
}

}  // namespace clprof::shim::opencl
