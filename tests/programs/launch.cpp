// Many launches of one kernel, in different manners. The first argument is how many.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "peak_memory.hpp"
#include "program.hpp"

namespace {

void plain() {
  const Device device;
  device.launch(number_argument(0));
  device.finish();
  show("launched", number_argument(0));
}

// All but the first wait for the one before.
void chained() {
  const Device device;
  cl_event last = nullptr;
  for (long i = 0; i < number_argument(0); ++i) Device::launch_on(device.queue, device.first, &last, last);
}

// Prints each command's own four times. The second argument is a pause after every tenth, in microseconds.
void self_timed() {
  const Device device;
  cl_command_queue queue = device.new_queue(CL_QUEUE_PROFILING_ENABLE);
  std::vector<cl_event> events(number_argument(0));
  for (size_t i = 0; i < events.size(); ++i) {
    Device::launch_on(queue, device.first, &events[i]);
    if (i % 10 == 9) usleep(number_argument(1));
  }
  CL(clFinish(queue));
  for (cl_event event : events) {
    for (cl_uint stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_END; ++stage) {
      std::printf("%lu ", info<cl_ulong>(clGetEventProfilingInfo, event, stage));
    }
    std::puts("");
    CL(clReleaseEvent(event));
  }
}

// The second argument is the queue's properties.
void never_waiting() {
  Device device;
  device.queue = device.new_queue(number_argument(1));
  const long tenth = number_argument(0) / 10;
  device.launch(tenth);
  const long before = peak_memory_kib();
  device.launch(9 * tenth);
  show("growth in KiB", peak_memory_kib() - before);
}

void polling() {
  const Device device;
  for (long i = 0; i < number_argument(0); ++i) {
    cl_event event = nullptr;
    Device::launch_on(device.queue, device.first, &event);
    CL(clFlush(device.queue));
    while (status_of(event) != CL_COMPLETE) std::this_thread::yield();
    CL(clReleaseEvent(event));
  }
}

void changing_sizes() {
  const Device device;
  for (size_t size = 1; size <= static_cast<size_t>(number_argument(0)); ++size) {
    CL(clEnqueueNDRangeKernel(device.queue, device.first, 1, nullptr, &size, nullptr, 0, nullptr, nullptr));
  }
  device.finish();
}

// Each round has a fill, a launch and a blocking read.
void reading_back() {
  const Device device;
  cl_mem buffer = device.buffer(sizeof(long));
  long sum = 0;
  for (long i = 0, value = 0; i < number_argument(0); ++i, sum += value) {
    CL(clEnqueueFillBuffer(device.queue, buffer, &i, sizeof i, 0, sizeof i, 0, nullptr, nullptr));
    device.launch();
    CL(clEnqueueReadBuffer(device.queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
  }
  show("sum", sum);
}

// Once before a fork, and then in both processes.
void in_parent_and_child() {
  const Device device;
  device.launch(number_argument(0));
  const pid_t child = fork();
  device.launch(number_argument(0));
  device.finish();
  if (child != 0) REQUIRE(waitpid(child, nullptr, 0) == child);
}

// Each thread launches `first` on the shared queue, and `second` on its own.
void sixteen_threads() {
  const Device device;
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (int thread = 0; thread < 16; ++thread) {
    threads.emplace_back([&, shared = device.kernel("first"), own = device.kernel("second")] {
      cl_command_queue queue = device.new_queue();
      for (long i = 0; i < number_argument(0); ++i) {
        Device::launch_on(device.queue, shared);
        Device::launch_on(queue, own);
      }
      CL(clFinish(queue));
      device.finish();
      std::printf("%d\n", gettid());
    });
  }
}

// Each `first` has a callback that launches `second`. The second argument is how many callbacks to wait for.
void from_callbacks() {
  static const Device device;
  static cl_kernel second = device.kernel("second");
  static cl_command_queue other_queue = device.new_queue();
  static std::atomic<long> called = 0;
  const auto callback = [](cl_event, cl_int, void*) {
    Device::launch_on(other_queue, second);
    ++called;
  };
  for (long i = 0; i < number_argument(0); ++i) {
    cl_event event = nullptr;
    Device::launch_on(device.queue, device.first, &event);
    CL(clSetEventCallback(event, CL_COMPLETE, callback, nullptr));
    CL(clReleaseEvent(event));
    device.finish();
  }
  while (called < number_argument(1)) usleep(1000);
  CL(clFinish(other_queue));
  show("callbacks", called);
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv,
                      {SCENARIO(plain), SCENARIO(chained), SCENARIO(self_timed), SCENARIO(never_waiting),
                       SCENARIO(polling), SCENARIO(changing_sizes), SCENARIO(reading_back),
                       SCENARIO(in_parent_and_child), SCENARIO(sixteen_threads), SCENARIO(from_callbacks)});
}
