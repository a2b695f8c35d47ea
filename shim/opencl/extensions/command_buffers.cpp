#include "opencl/extensions/command_buffers.hpp"

#include <algorithm>

#include "opencl/enqueue.hpp"
#include "opencl/objects/kernels.hpp"
#include "opencl/objects/placement.hpp"

namespace clprof::shim::opencl {
namespace {

constexpr cl_int kIncompatibleQueue = -1140;
constexpr size_t kMaxKernelsNamed = 4;
constexpr const char* kPlainName = "command buffer";

struct CommandBuffer {
  cl_command_queue queue = nullptr;
  bool queues_must_match = false;
  std::vector<const char*> kernels;
  const char* name = kPlainName;
};
constinit HandleMap<CommandBuffer> buffers;

// Until revision 0.9.7, a buffer ran only on a queue with the properties of the one it was made for.
bool requires_matching_queues(const Driver& cl, cl_device_id device) {
  const KeepErrno keep_errno;
  size_t size = 0;
  if (cl.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, nullptr, &size) != CL_SUCCESS)
    return true;
  std::vector<cl_name_version> extensions(size / sizeof(cl_name_version));
  cl.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, size, extensions.data(), nullptr);
  return std::ranges::none_of(extensions, [](const cl_name_version& each) {
    return std::string_view(each.name) == "cl_khr_command_buffer" && each.version >= CL_MAKE_VERSION(0, 9, 7);
  });
}

// Forcing makes two queues alike that the host made different, and would turn its error into success.
bool forcing_hides_mismatch(const CommandBuffer& buffer, cl_command_queue given) {
  const Queue* const own = queues.find(buffer.queue);
  const Queue* const other = queues.find(given);
  return buffer.queues_must_match && own && other && own->timed && other->timed &&
         own->forced != other->forced;
}

}  // namespace

Word create_command_buffer(const ExtensionCall& call) {
  const Word handle = call.forward();
  if (handle == 0) return handle;
  guarded([&] {
    CommandBuffer& buffer = buffers.find_or_add(reinterpret_cast<void*>(handle)) = {};
    buffer.queue = call.get<const cl_command_queue*>(1)[0];
    const Queue* const queue = queues.find(buffer.queue);
    buffer.queues_must_match = queue && requires_matching_queues(call.cl, queue->device);
  });
  return handle;
}

Word add_kernel_to_command_buffer(const ExtensionCall& call) {
  const Word status = call.forward();
  CommandBuffer* const buffer = buffers.find(call.get<void*>(0));
  if (static_cast<cl_int>(status) != CL_SUCCESS || !buffer) return status;
  const auto queue = call.get<cl_command_queue>(1);
  place_arguments(queue ? queue : buffer->queue, call.get<cl_kernel>(3));
  guarded([&] {
    const char* const kernel = kernel_name(call.cl, call.get<cl_kernel>(3));
    auto& named = buffer->kernels;
    if (named.size() > kMaxKernelsNamed || std::ranges::count(named, kernel) != 0) return;
    named.push_back(kernel);
    buffer->name = intern(std::string(buffer->name) + (named.size() == 1 ? ": " : ", ") +
                          (named.size() > kMaxKernelsNamed ? "..." : kernel));
  });
  return status;
}

Word enqueue_command_buffer(const ExtensionCall& call) {
  const CommandBuffer* const buffer = buffers.find(call.get<void*>(2));
  const auto* const given = call.get<cl_uint>(0) != 0 ? call.get<const cl_command_queue*>(1) : nullptr;
  cl_command_queue queue = given ? given[0] : buffer ? buffer->queue : nullptr;
  const bool mismatch = buffer && call.get<cl_uint>(0) == 1 && forcing_hides_mismatch(*buffer, queue);
  return enqueue(
      call.cl,
      {.call = call.name,
       .queue = queue,
       .waits = call.waits(),
       .wait_list = call.wait_list(),
       .event = call.last<cl_event*>(),
       .needs_lead = !mismatch},
      [&] { return command_site(Kind::other, 0, buffer ? buffer->name : kPlainName); },
      [&](cl_event* event) {
        return mismatch ? kIncompatibleQueue : static_cast<cl_int>(call.forward_with_last(event));
      });
}

}  // namespace clprof::shim::opencl
