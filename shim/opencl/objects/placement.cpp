#include "opencl/objects/placement.hpp"

#include <bit>

#include "core/basics/per_process.hpp"
#include "core/thread/thread_log.hpp"
#include "opencl/objects/devices.hpp"
#include "opencl/objects/queues.hpp"

namespace clprof::shim::opencl {
namespace {

// By context or device. Each is one word, so that threads need no lock: `contexts_made`, over an Owner.
CLPROF_PER_PROCESS HandleMap<std::atomic<uint64_t>> owners;
constinit std::atomic<uint32_t> contexts_made = 1;

struct Movable {
  const char* call = nullptr;
  uint32_t stack = 0;
  uint64_t bytes = 0;
  std::atomic<uint64_t> devices = 0;         // that have it, a bit for each
  std::atomic<cl_mem> counted_as = nullptr;  // itself, or what it is a view of; null once it is freed
};
CLPROF_PER_PROCESS HandleMap<Movable> movables;

constexpr cl_uint kMostArguments = 256;
struct MovableArguments {
  std::array<std::atomic<cl_mem>, kMostArguments> objects{};
  std::atomic<cl_uint> count = 0;
};
CLPROF_PER_PROCESS HandleMap<MovableArguments> movable_arguments;

cl_mem counted_as(cl_mem object) {
  const Movable* const movable = object ? movables.find(object) : nullptr;
  return movable ? movable->counted_as.load(std::memory_order_acquire) : nullptr;
}

// Each device's copy is an allocation of its own in the log.
uint64_t handle_of_copy(cl_mem object, unsigned bit) {
  return reinterpret_cast<uintptr_t>(object) ^ uint64_t { bit + 1 } << 48;
}

void on_movable_freed(cl_mem object, void*) {
  Movable* const movable = movables.find(object);
  if (!movable) return;  // this is the child of a fork
  movable->counted_as = nullptr;
  for (uint64_t left = movable->devices.exchange(0); left != 0; left &= left - 1)
    ThreadLog::released(handle_of_copy(object, std::countr_zero(left)));
}

Movable* add_movable(const Driver& cl, cl_mem object) {
  const KeepErrno keep_errno;
  Movable* movable = nullptr;
  if (cl.clSetMemObjectDestructorCallback(object, on_movable_freed, nullptr) == CL_SUCCESS)
    guarded([&] { movable = &movables.find_or_add(object); });
  return movable;
}

[[gnu::noinline]] Owner ask_owner(const Driver& cl, cl_context context, cl_device_id device,
                                  Session& session) {
  constexpr size_t kMostDevices = 64;
  std::array<cl_device_id, kMostDevices> devices{device};
  const uint64_t made = contexts_made;
  const KeepErrno keep_errno;
  if (!device &&
      cl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices.data(), nullptr) != CL_SUCCESS)
    return {};
  Owner owner{.has_others = devices[1] != nullptr};
  if (!devices[0]) return {};
  guarded([&] {
    owner.device = static_cast<uint16_t>(device_in_log(cl, devices[0], session));
    owners.find_or_add(device ? static_cast<const void*>(device) : context) =
        made << 32 | uint64_t{owner.has_others} << 16 | owner.device;
  });
  return owner;
}

}  // namespace

CLPROF_PER_PROCESS std::atomic<bool> has_movable_objects = false;

Owner owner_of(const Driver& cl, cl_context context, cl_device_id device, Session& session) {
  const std::atomic<uint64_t>* const entry = owners.find(device ? static_cast<const void*>(device) : context);
  const uint64_t known = entry ? entry->load(std::memory_order_relaxed) : 0;
  return known >> 32 == contexts_made.load(std::memory_order_relaxed)
             ? Owner{static_cast<uint16_t>(known), (known >> 16 & 1) != 0}
             : ask_owner(cl, context, device, session);
}

void forget_owners() { ++contexts_made; }

bool follow_movable(const Driver& cl, cl_mem object, const char* call, uint32_t stack, uint64_t bytes) {
  Movable* const movable = add_movable(cl, object);
  if (!movable) return false;
  movable->call = call;
  movable->stack = stack;
  movable->bytes = bytes;
  movable->counted_as = object;
  has_movable_objects = true;
  return true;
}

void follow_view(const Driver& cl, cl_mem view, cl_mem whole) {
  cl_mem counted = counted_as(whole);
  if (Movable* const movable = counted ? add_movable(cl, view) : nullptr) movable->counted_as = counted;
}

bool note_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (!kernel || size != sizeof(cl_mem) || index >= kMostArguments) return false;
  cl_mem given = nullptr;
  if (value) std::memcpy(&given, value, size);
  cl_mem object = counted_as(given);
  MovableArguments* arguments = movable_arguments.find(kernel);
  if (object && !arguments) guarded([&] { arguments = &movable_arguments.find_or_add(kernel); });
  if (!arguments) return false;
  arguments->objects[index].store(object, std::memory_order_relaxed);
  if (index >= arguments->count) arguments->count = index + 1;
  return object != nullptr;
}

void inherit_arguments(cl_kernel kernel, cl_kernel original) {
  if (MovableArguments* const old = movable_arguments.find(kernel)) {
    for (cl_uint left = old->count.exchange(0); left != 0; --left) old->objects[left - 1] = nullptr;
  }
  const MovableArguments* const arguments = original ? movable_arguments.find(original) : nullptr;
  for (cl_uint i = 0; arguments && i < arguments->count; ++i) {
    cl_mem object = arguments->objects[i];
    note_argument(kernel, i, sizeof(cl_mem), &object);
  }
}

void place(cl_command_queue queue_handle, cl_mem object) {
  cl_mem whole = counted_as(object);
  const Queue* const queue = whole ? queues.find(queue_handle) : nullptr;
  ThreadLog* const log = queue && queue->device ? ThreadLog::recording() : nullptr;
  if (!log) return;
  const uint16_t device = owner_of(*queue->driver, nullptr, queue->device, log->session()).device;
  const unsigned bit = device % 64;
  Movable& movable = *movables.find(whole);
  if ((movable.devices.load(std::memory_order_relaxed) >> bit & 1) != 0 ||
      (movable.devices.fetch_or(uint64_t{1} << bit) >> bit & 1) != 0)
    return;
  const uint32_t site = log->id_of({.call = movable.call,
                                    .kind = Kind::allocation,
                                    .to_memory = log::Memory::device,
                                    .stack = movable.stack,
                                    .device = device});
  log->allocated(now(), site, handle_of_copy(whole, bit), movable.bytes);
}

void place_arguments(cl_command_queue queue, cl_kernel kernel) {
  const MovableArguments* const arguments = movable_arguments.find(kernel);
  for (cl_uint i = 0; arguments && i < arguments->count; ++i) place(queue, arguments->objects[i]);
}

void place_migrated(cl_command_queue queue, cl_uint count, const cl_mem* objects,
                    cl_mem_migration_flags flags) {
  for (cl_uint i = 0; objects && !(flags & CL_MIGRATE_MEM_OBJECT_HOST) && i < count; ++i)
    place(queue, objects[i]);
}

}  // namespace clprof::shim::opencl
