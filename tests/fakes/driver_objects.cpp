// The platform and the objects that commands refer to. Only buffers are ever freed.
#include "driver.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the OpenCL headers name these
struct _cl_platform_id : fake::Object {};
struct _cl_device_id : fake::Object {};
struct _cl_context : fake::Object {};
struct _cl_program : fake::Object {};
struct _cl_mem : fake::Object {
  size_t size = 0;
  void (*on_freed)(cl_mem, void*) = nullptr;
  void* data = nullptr;
};
struct _cl_kernel : fake::Object {
  std::string name;
};
// NOLINTEND(bugprone-reserved-identifier)

namespace fake {
namespace {

_cl_platform_id platform;
_cl_device_id device;
_cl_context context;
_cl_program program;

template <class Handle>
cl_int list_one(Handle handle, Handle* out, cl_uint* count) {
  enter();
  if (out) *out = handle;
  if (count) *count = 1;
  return CL_SUCCESS;
}

cl_int list_platforms(cl_uint, cl_platform_id* out, cl_uint* count) {
  return list_one(&platform, out, count);
}

cl_int platform_info(cl_platform_id, cl_platform_info what, size_t capacity, void* out, size_t* size_out) {
  const Reply reply{capacity, out, size_out};
  switch (what) {
    case CL_PLATFORM_EXTENSIONS: return reply.text("cl_khr_icd");
    case CL_PLATFORM_VERSION: return reply.text("OpenCL 3.0 fake");
    default: return reply.text("FAKE");
  }
}

cl_int device_info(cl_device_id, cl_device_info what, size_t capacity, void* out, size_t* size_out) {
  enter_query();
  const Reply reply{capacity, out, size_out};
  switch (what) {
    case CL_DEVICE_NAME: return reply.text("Fake device");
    case CL_DEVICE_PLATFORM: return reply.value(&platform);
    default: return CL_INVALID_VALUE;
  }
}

cl_int kernel_info(cl_kernel kernel, cl_kernel_info what, size_t capacity, void* out, size_t* size_out) {
  enter_query();
  const Reply reply{capacity, out, size_out};
  if (what == CL_KERNEL_FUNCTION_NAME) return reply.text(kernel->name);
  if (script.careless) return reply.value<cl_uint>(1);
  return what == CL_KERNEL_CONTEXT ? reply.value(&context) : CL_INVALID_VALUE;
}

// With `wants_device`, every kernel has 96 bytes of local memory.
cl_int group_info(cl_kernel, cl_device_id asked, cl_kernel_work_group_info what, size_t capacity, void* out,
                  size_t* size_out) {
  enter_query();
  if (!script.wants_device || what != CL_KERNEL_LOCAL_MEM_SIZE) return CL_INVALID_VALUE;
  return asked == &device ? Reply{capacity, out, size_out}.value<cl_ulong>(96) : CL_INVALID_DEVICE;
}

cl_int context_info(cl_context, cl_context_info what, size_t capacity, void* out, size_t* size_out) {
  enter_query();
  return what == CL_CONTEXT_DEVICES ? Reply{capacity, out, size_out}.value(&device) : CL_INVALID_VALUE;
}

cl_int memory_info(cl_mem memory, cl_mem_info what, size_t capacity, void* out, size_t* size_out) {
  enter_query();
  return what == CL_MEM_SIZE ? Reply{capacity, out, size_out}.value(memory->size) : CL_INVALID_VALUE;
}

template <class... Args>
cl_int accept(Args...) {
  enter();
  return CL_SUCCESS;
}

template <class... Args>
cl_int refuse(Args...) {
  enter_query();
  return CL_INVALID_VALUE;
}

void* find_function(const char* name) {
  if (std::string_view(name) == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(list_platforms);
  if (std::string_view(name) == "clGetPlatformInfo") return reinterpret_cast<void*>(platform_info);
  return find_extension(name);
}

cl_icd_dispatch make_table() {
  cl_icd_dispatch made{};
  made.clGetPlatformIDs = list_platforms;
  made.clGetPlatformInfo = platform_info;
  made.clGetDeviceIDs = [](cl_platform_id, cl_device_type, cl_uint, cl_device_id* out, cl_uint* count) {
    return list_one(&device, out, count);
  };
  made.clGetDeviceInfo = device_info;
  made.clCreateContext = [](auto, auto, auto, auto, auto, cl_int* error) { return created(&context, error); };
  made.clCreateProgramWithSource = [](auto, auto, auto, auto, cl_int* error) {
    return created(&program, error);
  };
  made.clCreateKernel = [](cl_program, const char* name, cl_int* error) {
    return created(new _cl_kernel{{}, name}, error);
  };
  made.clReleaseKernel = [](cl_kernel kernel) -> cl_int {  // no test retains one
    delete kernel;
    return CL_SUCCESS;
  };
  made.clCreateBuffer = [](cl_context, cl_mem_flags, size_t size, void*, cl_int* error) {
    return created(new _cl_mem{{}, size}, error);
  };
  made.clSetMemObjectDestructorCallback = [](cl_mem buffer, void (*on_freed)(cl_mem, void*),
                                             void* data) -> cl_int {
    buffer->on_freed = on_freed;
    buffer->data = data;
    return CL_SUCCESS;
  };
  made.clReleaseMemObject = [](cl_mem buffer) -> cl_int {
    if (buffer->on_freed) buffer->on_freed(buffer, buffer->data);
    delete buffer;
    return CL_SUCCESS;
  };
  made.clGetKernelInfo = kernel_info;
  made.clGetMemObjectInfo = memory_info;
  made.clGetContextInfo = context_info;
  made.clGetImageInfo = refuse;
  made.clGetProgramInfo = refuse;
  made.clGetKernelWorkGroupInfo = group_info;
  made.clBuildProgram = accept;
  made.clSetKernelArg = accept;
  made.clFlush = accept;
  made.clFinish = accept;
  made.clWaitForEvents = accept;
  made.clEnqueueWaitForEvents = accept;
  made.clGetExtensionFunctionAddress = find_function;
  made.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
    return find_function(name);
  };
  add_commands(made);
  return made;
}

}  // namespace

cl_icd_dispatch table = make_table();

cl_device_id the_device() { return &device; }

}  // namespace fake

extern "C" void* clGetExtensionFunctionAddress(const char* name) { return fake::find_function(name); }
