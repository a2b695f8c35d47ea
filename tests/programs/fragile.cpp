// Hosts that work alone, and that a careless profiler would break.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>

#include "program.hpp"

namespace {

cl_kernel spinner(const Device& device, int rounds) {
  const char* source = R"(kernel void spin(global uint* out, int rounds) {
    uint value = *out;
    for (int i = 0; i < rounds; ++i) value = value * 69069u + (value >> 9) + 1;
    *out = value;
  })";
  cl_program program = clCreateProgramWithSource(device.context, 1, &source, nullptr, nullptr);
  CL(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel kernel = Device::made(clCreateKernel(program, "spin", nullptr));
  cl_mem out = device.buffer(4);
  const int few = 1;
  CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
  CL(clSetKernelArg(kernel, 1, sizeof few, &few));
  Device::launch_on(device.queue, kernel);  // so that it is compiled
  device.finish();
  CL(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
  return kernel;
}

cl_ulong stamp(cl_event event, cl_profiling_info which) {
  return info<cl_ulong>(clGetEventProfilingInfo, event, which);
}

void has_clock() {
  const Device device;
  cl_event event = nullptr;
  Device::launch_on(device.new_queue(CL_QUEUE_PROFILING_ENABLE), device.first, &event);
  CL(clWaitForEvents(1, &event));
  show("has clock", stamp(event, CL_PROFILING_COMMAND_END) > 1000);
}

// For a driver that finishes only the first command.
void never_finishing() {
  const Device device;
  cl_event first = nullptr;
  char byte = 0;
  Device::launch_on(device.queue, device.first, &first);
  device.launch(5000);
  CL(clWaitForEvents(1, &first));
  CL(clEnqueueWriteBuffer(device.queue, device.buffer(1), CL_TRUE, 0, 1, &byte, NO_EVENTS));
  info<cl_uint>(clGetEventInfo, first, CL_EVENT_REFERENCE_COUNT);
  CL(clReleaseCommandQueue(device.queue));
  usleep(120'000);
}

void busy_callback() {
  static const Device device;
  static std::atomic<bool> is_done;
  cl_event event = nullptr;
  cl_event gate = device.user_event();
  Device::launch_on(device.queue, device.first, &event, gate);
  const auto callback = [](cl_event, cl_int, void*) {
    device.launch(100);
    CL(clRetainCommandQueue(device.queue));
    CL(clReleaseCommandQueue(device.queue));
    is_done = true;
  };
  CL(clSetEventCallback(event, CL_COMPLETE, callback, nullptr));
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CL(clFlush(device.queue));
  while (!is_done) usleep(1000);
  device.finish();
}

const Device* shared_device;

void step() {
  cl_kernel second = shared_device->kernel("second");
  for (int i = 0; i < 10'000; ++i) clEnqueueTask(shared_device->queue, second, NO_EVENTS);  // small
  shared_device->finish();
}

void small_thread() {
  const Device device;
  shared_device = &device;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  const auto run = [](void*) -> void* { return step(), nullptr; };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
}

void fiber() {
  constexpr size_t kPage = 4096;
  const Device device;
  shared_device = &device;
  auto* const memory = static_cast<char*>(
      mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(memory, kPage, PROT_NONE) == 0);
  ucontext_t main{}, small{};
  getcontext(&small);
  small.uc_stack = {.ss_sp = memory + kPage, .ss_size = kPage};
  small.uc_link = &main;
  makecontext(&small, step, 0);
  REQUIRE(swapcontext(&main, &small) == 0);
}

// It returns while a long kernel holds up work that uses memory that has gone. The argument says which work.
void freed_at_exit() {
  constexpr size_t kSize = 1 << 20;
  const Device device;
  const std::string_view how = arguments[0];
  cl_kernel spin = spinner(device, 300'000'000);
  void* const memory = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool is_shared = how == "buffer";
  cl_mem buffer = is_shared ? clCreateBuffer(device.context, CL_MEM_USE_HOST_PTR, kSize, memory, nullptr)
                            : device.buffer(kSize);
  cl_event event = nullptr;
  Device::launch_on(device.queue, spin, &event);
  if (how == "write") CL(clEnqueueWriteBuffer(device.queue, buffer, CL_FALSE, 0, kSize, memory, NO_EVENTS));
  if (how == "read") CL(clEnqueueReadBuffer(device.queue, buffer, CL_FALSE, 0, kSize, memory, NO_EVENTS));
  if (is_shared) CL(clEnqueueFillBuffer(device.queue, buffer, &kOne, 1, 0, kSize, NO_EVENTS));
  if (how == "callback")
    CL(clSetEventCallback(
        event, CL_COMPLETE, [](cl_event, cl_int, void* gone) { *static_cast<char*>(gone) = 1; }, memory));
  CL(clFlush(device.queue));
  REQUIRE(mprotect(memory, kSize, PROT_NONE) == 0);
}

// Runs the argument as a shell command, halfway.
void interrupted() {
  const Device device;
  device.launch(20'000);
  device.finish();
  REQUIRE(std::system(arguments[0]) == 0);
  device.launch(20'000);
  device.finish();
}

// Each argument is a number of launches, or else a shell command.
void in_turn() {
  const Device device;
  for (int index = 0; arguments[index]; ++index) {
    for (long left = number_argument(index); left > 0; left -= 1000) {
      device.launch(std::min(left, 1000L));
      device.finish();
    }
    if (number_argument(index) == 0) REQUIRE(std::system(arguments[index]) == 0);
  }
}

// As a process manager does, it waits for children of every kind on several threads, while its own are
// killed.
void reaping() {
  static std::atomic<int> killed, strangers;
  const auto reap = [] {
    for (int status = 0;;) {
      waitpid(-1, &status, __WALL) <= 0 ? void(usleep(200))
                                        : void(++(status == SIGKILL ? killed : strangers));
    }
  };
  for (int i = 0; i < 2; ++i) std::thread(reap).detach();
  for (int i = 0; i < 10; ++i) {
    if (fork() == 0) {
      const Device device;
      device.launch(10);
      device.finish();
      std::raise(SIGKILL);
    }
    while (killed <= i) usleep(1000);
  }
  show("strangers", strangers);
}

// Its launches come from the library in the argument, each time from new depths of the stack. Meanwhile all
// descriptors are closed, and a file takes the low numbers.
void tidying_descriptors() {
  const Device device;
  void* const library = Device::made(dlopen(arguments[0], RTLD_NOW));
  const auto library_step =
      reinterpret_cast<void (*)(const Device&)>(Device::made(dlsym(library, "library_step")));
  REQUIRE(close(creat("data", 0666)) == 0);
  std::atomic<bool> is_done = false;
  std::thread launcher([&] {
    for (int round = 0; round < 50; ++round) {
      *static_cast<volatile char*>(alloca(20'000)) = 0;
      for (int i = 0; i < 1000; ++i) library_step(device);
    }
    is_done = true;
  });
  do {
    closefrom(3);
    for (int number = 3; number < 8; ++number) REQUIRE(open("data", O_RDWR) == number);
    std::this_thread::yield();
    for (int number = 3; number < 8; ++number) REQUIRE(lseek(number, 0, SEEK_END) == 0);
  } while (!is_done);
  launcher.join();
  device.finish();
  const std::filesystem::directory_iterator open_files("/proc/self/fd");
  show("descriptors", std::distance(open_files, {}));
}

// A child launches, and ends as the first argument says. The second names the way to wait for it.
void child_ends() {
  const std::string_view how = arguments[0], wait_by = arguments[1];
  if (fork() == 0) {
    const Device device;
    device.launch(10);
    if (how != "_exit") device.finish();
    if (how == "handled crash") {
      std::signal(SIGSEGV, [](int) { _exit(1); });
      std::raise(SIGSEGV);
    }
    if (how == "vfork" && vfork() == 0) _exit(0);  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (how == "exec") execl("/bin/true", "true", nullptr);
    if (how == "quick_exit") std::quick_exit(3);
    if (how == "_exit") _exit(3);
    std::raise(how == "SIGTERM" ? SIGTERM : SIGKILL);
  }
  siginfo_t info{};
  int status = 0;
  REQUIRE(wait_by == "waitid"  ? waitid(P_ALL, 0, &info, WEXITED) == 0
          : wait_by == "wait3" ? wait3(&status, 0, nullptr) > 0
                               : wait(nullptr) > 0);
  show("status", status | info.si_status);
  show("other children", waitpid(-1, nullptr, WNOHANG | __WALL) >= 0);
}

// Prints the time between the kernels on either side of a replay, which the replay must have taken.
void replayed() {
  Device device;
  device.queue = device.new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel spin = spinner(device, 30'000'000);
  auto* const buffer = call<void*>(device, "clCreateCommandBufferKHR", 1, &device.queue, nullptr, nullptr);
  for (int i = 0; i < 4; ++i)
    CL(call(device, "clCommandNDRangeKernelKHR", buffer, 0, 0, spin, 1, 0, &kOne, &kOne, 0, 0, 0, 0));
  CL(call(device, "clFinalizeCommandBufferKHR", buffer));
  device.launch();
  cl_event before = nullptr, after = nullptr;
  Device::launch_on(device.queue, spin, &before);
  CL(call(device, "clEnqueueCommandBufferKHR", 0, nullptr, buffer, NO_EVENTS));
  Device::launch_on(device.queue, device.first, &after);
  device.finish();
  show("between",
       static_cast<long>(stamp(after, CL_PROFILING_COMMAND_START) - stamp(before, CL_PROFILING_COMMAND_END)));
}

// The argument is the kernel's name, which only the scripted driver allows.
void named() {
  const Device device;
  for (int i = 0; i < 20; ++i) Device::launch_on(device.queue, device.kernel(arguments[0]));
  device.finish();
}

void emptied_environment() {
  const std::string driver = Device::made(std::getenv("OCL_ICD_VENDORS"));
  clearenv();
  setenv("OCL_ICD_VENDORS", driver.c_str(), 1);
  const Device device;
  device.launch(3);
  device.finish();
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(
      argv, {SCENARIO(has_clock), SCENARIO(never_finishing), SCENARIO(busy_callback), SCENARIO(small_thread),
             SCENARIO(fiber), SCENARIO(freed_at_exit), SCENARIO(interrupted), SCENARIO(in_turn),
             SCENARIO(reaping), SCENARIO(tidying_descriptors), SCENARIO(child_ends), SCENARIO(replayed),
             SCENARIO(named), SCENARIO(emptied_environment)});
}
