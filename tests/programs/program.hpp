// What the test programs share. Each is run as `PROGRAM SCENARIO [ARGUMENT...]`.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// A failure here is the test's own, so the status is one that no scenario ends with.
#define REQUIRE(condition) require(condition, #condition, 0, __LINE__)
#define CL(call) require_success(call, #call, __LINE__)
#define NO_EVENTS 0, nullptr, nullptr
#define SCENARIO(function) \
  Scenario { #function, function }

inline void require(bool holds, const char* text, long value, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s failed (%ld)\n", line, text, value);
  std::_Exit(99);
}
inline void require_success(cl_int status, const char* text, int line) {
  require(status == CL_SUCCESS, text, status, line);
}

// One line of output, for the test to read.
inline void show(const char* what, long value) { std::printf("%s: %ld\n", what, value); }

struct Scenario {
  const char* name;
  void (*run)();
};

inline char** arguments;
inline long number_argument(int index) { return std::strtol(arguments[index], nullptr, 10); }

inline int run_scenario(char** argv, std::initializer_list<Scenario> scenarios) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const Scenario& scenario : scenarios) {
    if (!argv[1] || std::strcmp(argv[1], scenario.name) != 0) continue;
    arguments = argv + 2;
    scenario.run();
    // rusticl's exit handler destroys what its own thread may still use, which crashes one run in three on a
    // busy machine.
    if (std::getenv("RUSTICL_ENABLE")) std::_Exit(std::fflush(stdout));
    return 0;
  }
  for (const Scenario& scenario : scenarios) std::fprintf(stderr, "%s %s\n", argv[0], scenario.name);
  return 2;
}

// One source for all, so that PoCL compiles it once.
inline const char* kernel_source = R"(
  kernel void first() {}
  kernel void second() {}
  kernel void with_local(global int* out, local int* dynamic) {
    local int fixed[32];
    fixed[get_local_id(0)] = dynamic[get_local_id(0)] = 21;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (out) *out = fixed[1] + dynamic[1];
  })";

inline constexpr size_t kOne = 1;

// The first device, with a queue that does not ask for profiling.
struct Device {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_program program = nullptr;
  cl_kernel first = nullptr;

  Device() {
    CL(clGetPlatformIDs(1, &platform, nullptr));
    CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr));
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    queue = new_queue();
    program = clCreateProgramWithSource(context, 1, &kernel_source, nullptr, nullptr);
    CL(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    first = kernel("first");
  }

  cl_command_queue new_queue(cl_command_queue_properties properties = 0) const {
    return made(clCreateCommandQueue(context, id, properties, nullptr));
  }
  cl_kernel kernel(const char* name) const { return made(clCreateKernel(program, name, nullptr)); }
  cl_mem buffer(size_t size) const { return made(clCreateBuffer(context, 0, size, nullptr, nullptr)); }
  cl_event user_event() const { return made(clCreateUserEvent(context, nullptr)); }

  void launch(long count = 1) const {
    for (long i = 0; i < count; ++i) launch_on(queue, first);
  }
  void finish() const { CL(clFinish(queue)); }

  static void launch_on(cl_command_queue queue, cl_kernel kernel, cl_event* event = nullptr,
                        cl_event after = nullptr) {
    CL(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kOne, &kOne, after ? 1 : 0,
                              after ? &after : nullptr, event));
  }

  template <class Handle>
  static Handle made(Handle handle) {
    REQUIRE(handle != nullptr);
    return handle;
  }
};

// Calls an extension function. Every argument is widened to a word, which spares us declarations that differ
// between header releases.
template <class Result = cl_int, class... Args>
Result call(const Device& device, const char* name, Args... args) {
  void* const function = clGetExtensionFunctionAddressForPlatform(device.platform, name);
  require(function != nullptr, name, 0, __LINE__);
  return reinterpret_cast<Result (*)(decltype((uintptr_t)args)...)>(function)((uintptr_t)args...);
}

// `info<cl_uint>(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT)`
template <class Value, class Getter, class Handle>
Value info(Getter getter, Handle handle, cl_uint what) {
  Value value{};
  CL(getter(handle, what, sizeof value, &value, nullptr));
  return value;
}

inline cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}
