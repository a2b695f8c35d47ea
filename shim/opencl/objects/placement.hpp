// A context of several devices does not say whose memory a buffer takes. A driver gives it room on each
// device that uses it, at the first use, so that is where and when it is counted.
#pragma once

#include <atomic>
#include <type_traits>

#include "core/session.hpp"
#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// The log's id of a device, or of a context's first. Zero if the driver does not tell.
struct Owner {
  uint16_t device = 0;
  bool has_others = false;
};
Owner owner_of(const Driver& cl, cl_context context, cl_device_id device, Session& session);
// A new context, or a device of it, may have the handle of an old one.
void forget_owners();

// Until this is set, the functions below have nothing to do.
[[gnu::visibility("hidden")]] extern constinit std::atomic<bool> has_movable_objects;
inline bool may_have_to_place() { return has_movable_objects.load(std::memory_order_relaxed); }

// These are for a new object that is valid. The first is false if the driver will not tell when it is freed.
bool follow_movable(const Driver& cl, cl_mem object, const char* call, uint32_t stack, uint64_t bytes);
void follow_view(const Driver& cl, cl_mem view, cl_mem whole);

// True if the argument is such an object.
bool note_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value);
// For a new kernel. `original` is null unless it is a clone.
void inherit_arguments(cl_kernel kernel, cl_kernel original);

// A command of `queue` uses these. No handle need be valid.
void place(cl_command_queue queue, cl_mem object);
void place_arguments(cl_command_queue queue, cl_kernel kernel);
// Those of a call's parameters that are memory objects.
template <class... Parameters>
void place_operands(cl_command_queue queue, Parameters... parameters) {
  const auto place_one = [queue]<class Parameter>(Parameter parameter) {
    if constexpr (std::is_same_v<Parameter, cl_mem>) place(queue, parameter);
  };
  if ((std::is_same_v<Parameters, cl_mem> || ...) && may_have_to_place()) (place_one(parameters), ...);
}
void place_migrated(cl_command_queue queue, cl_uint count, const cl_mem* objects,
                    cl_mem_migration_flags flags);

}  // namespace clprof::shim::opencl
