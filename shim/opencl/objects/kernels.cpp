// Kernel objects, and their launches.
#include "opencl/objects/kernels.hpp"

#include "opencl/hooks/kernel_launch.hpp"
#include "opencl/objects/placement.hpp"

namespace clprof::shim::opencl {
namespace {

uint32_t local_memory(const Driver& cl, cl_kernel kernel, cl_device_id device) {
  return query<cl_ulong>(cl, &Driver::clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE);
}

// The driver needs a device only when the context has several.
uint32_t static_local_memory(const Driver& cl, cl_kernel kernel) {
  cl_ulong size = 0;
  const cl_int status =
      cl.clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof size, &size, nullptr);
  if (status != CL_INVALID_DEVICE) return status == CL_SUCCESS ? size : 0;
  const auto context = query<cl_context>(cl, &Driver::clGetKernelInfo, kernel, CL_KERNEL_CONTEXT);
  if (!context) return 0;
  using Devices = std::array<cl_device_id, 64>;
  return local_memory(cl, kernel,
                      query<Devices>(cl, &Driver::clGetContextInfo, context, CL_CONTEXT_DEVICES)[0]);
}

// Drivers reuse handles, so every way of making a kernel ends here. Before its arguments are set, a kernel's
// local memory is all static.
[[gnu::noinline]] const Kernel& learn(const Driver& cl, cl_kernel handle, cl_kernel cloned = nullptr) {
  const Kernel* const original = cloned ? kernels.find(cloned) : nullptr;
  static constinit const Kernel unknown;
  const Kernel* result = &unknown;
  const KeepErrno keep_errno;
  guarded([&] {
    Kernel& kernel = kernels.find_or_add(handle);
    const std::string name = query_text(cl, &Driver::clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
    kernel.name = name.empty() ? unknown.name : intern_kernel_name(name);
    kernel.static_local = original ? original->static_local : static_local_memory(cl, handle);
    kernel.has_local_arguments = original && original->has_local_arguments;
    kernel.is_described_each_time = original && original->is_described_each_time;
    inherit_arguments(handle, cloned);
    result = &kernel;
  });
  return *result;
}

const Kernel& kernel_for(const Driver& cl, cl_kernel handle) {
  const Kernel* const kernel = kernels.find(handle);
  return kernel ? *kernel : learn(cl, handle);
}

[[gnu::noinline]] uint32_t dynamic_local_memory(const Driver& cl, cl_command_queue queue_handle,
                                                cl_kernel handle, uint32_t fixed) {
  const Queue* const queue = queues.find(queue_handle);
  return std::max(local_memory(cl, handle, queue ? queue->device.load() : nullptr), fixed) - fixed;
}

}  // namespace

constinit HandleMap<Kernel> kernels;

Site kernel_site(const Driver& cl, cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                 const size_t* global, const size_t* local) {
  const Kernel& kernel = kernel_for(cl, handle);
  Site site{.name = kernel.name, .static_shared = kernel.static_local, .kind = Kind::kernel};
#pragma GCC unroll 3
  for (cl_uint axis = 0; axis < 3; ++axis) {
    if (global) site.shape.global[axis] = axis < dimensions ? global[axis] : 1;
    if (local) site.shape.block[axis] = axis < dimensions ? local[axis] : 1;
  }
  if (!kernel.is_described_each_time.load(std::memory_order_relaxed)) return site;
  if (kernel.has_local_arguments)
    site.shape.dynamic_shared = dynamic_local_memory(cl, queue, handle, kernel.static_local);
  place_arguments(queue, handle);
  return site;
}

const char* kernel_name(const Driver& cl, cl_kernel kernel) {
  const char* const name = kernel_for(cl, kernel).name;
  return is_only_in_log(name)
             ? intern(query_text(cl, &Driver::clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME))
             : name;
}

void reset_kernels_after_fork() {
  kernels.for_each([](Kernel& kernel) {
    if (is_only_in_log(kernel.name)) kernel.name = Kernel().name;  // that was the parent's log
  });
}

cl_kernel hook::clCreateKernel(const Driver& cl, cl_program program, const char* name, cl_int* error) {
  cl_kernel kernel = cl.clCreateKernel(program, name, error);
  if (kernel) learn(cl, kernel);
  return kernel;
}

cl_kernel hook::clCloneKernel(const Driver& cl, cl_kernel original, cl_int* error) {
  cl_kernel kernel = cl.clCloneKernel(original, error);
  if (kernel) learn(cl, kernel, original);
  return kernel;
}

cl_int hook::clCreateKernelsInProgram(const Driver& cl, cl_program program, cl_uint capacity, cl_kernel* out,
                                      cl_uint* count_out) {
  cl_uint own_count = 0;
  cl_uint* const count = count_out || !out ? count_out : &own_count;
  const cl_int status = cl.clCreateKernelsInProgram(program, capacity, out, count);
  if (status == CL_SUCCESS && out) {
    for (cl_uint i = 0; i < std::min(*count, capacity); ++i) learn(cl, out[i]);
  }
  return status;
}

// A null value is local memory or a null buffer; the driver tells which at the launch.
cl_int hook::clSetKernelArg(const Driver& cl, cl_kernel handle, cl_uint index, size_t size,
                            const void* value) {
  const bool is_movable = may_have_to_place() && note_argument(handle, index, size, value);
  if (Kernel* const kernel = value && !is_movable ? nullptr : kernels.find(handle)) {
    if (!value) kernel->has_local_arguments.store(true, std::memory_order_relaxed);
    kernel->is_described_each_time.store(true, std::memory_order_relaxed);
  }
  return cl.clSetKernelArg(handle, index, size, value);
}

[[gnu::flatten]] cl_int hook::clEnqueueNDRangeKernel(const Driver& cl, cl_command_queue queue,
                                                     cl_kernel kernel, cl_uint dimensions,
                                                     const size_t* offset, const size_t* global,
                                                     const size_t* local, cl_uint waits,
                                                     const cl_event* wait_list, cl_event* event) {
  return inline_hook::clEnqueueNDRangeKernel(cl, queue, kernel, dimensions, offset, global, local, waits,
                                             wait_list, event);
}

cl_int hook::clEnqueueTask(const Driver& cl, cl_command_queue queue, cl_kernel kernel, cl_uint waits,
                           const cl_event* wait_list, cl_event* event) {
  constexpr size_t kOne = 1;
  return enqueue(
      cl, {__func__, queue, waits, wait_list, event},
      [&] { return kernel_site(cl, queue, kernel, 1, &kOne, &kOne); },
      [&](cl_event* out) { return cl.clEnqueueTask(queue, kernel, waits, wait_list, out); });
}

cl_int hook::clEnqueueNativeKernel(const Driver& cl, cl_command_queue queue, void (*function)(void*),
                                   void* arguments, size_t size, cl_uint count, const cl_mem* objects,
                                   const void** places, cl_uint waits, const cl_event* wait_list,
                                   cl_event* event) {
  note_shared_memory();
  return enqueue(
      cl, {__func__, queue, waits, wait_list, event},
      [] { return command_site(Kind::kernel, 0, "native kernel"); },
      [&](cl_event* out) {
        return cl.clEnqueueNativeKernel(queue, function, arguments, size, count, objects, places, waits,
                                        wait_list, out);
      });
}

}  // namespace clprof::shim::opencl
