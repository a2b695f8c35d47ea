// Hosts with many threads, each of which launches a kernel of its own name. For the scripted driver.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <ctime>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "peak_memory.hpp"
#include "program.hpp"

namespace {

constexpr int kThreads = 8;
using Counts = std::atomic<long>[kThreads];

// In the file `returned`, so that they outlive a kill and owe nothing to the shim.
Counts& published_counts() {
  const int file = open("returned", O_RDWR | O_CREAT | O_TRUNC, 0666);
  REQUIRE(file >= 0 && ftruncate(file, sizeof(Counts)) == 0);
  void* const memory = mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  REQUIRE(memory != MAP_FAILED && close(file) == 0);
  return *static_cast<Counts*>(memory);
}

// Each thread counts its enqueues that have returned. They give way often, so that all advance on few cores.
void launch_from_threads(Counts& returned, long each, const auto& meanwhile) {
  const Device device;
  std::latch start(1);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      start.wait();
      cl_command_queue queue = index % 2 ? device.new_queue() : device.queue;
      cl_kernel kernel = device.kernel(("thread" + std::to_string(index)).c_str());
      for (long count = 1; count <= each; ++count) {
        Device::launch_on(queue, kernel);
        returned[index] = count;
        if (count % 100 == 0) CL(clFinish(queue));
        if (count % 500 == 0) std::this_thread::yield();
      }
      CL(clFinish(queue));
    });
  }
  start.count_down();
  meanwhile();
}

// By the kernel's timer, which strikes whatever the threads are doing.
void be_killed_in(long microseconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec delay{.it_value = {.tv_nsec = microseconds * 1000}};
  REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
          timer_settime(timer, 0, &delay, nullptr) == 0);
}

// The argument is the delay in microseconds, from before the first OpenCL call.
void killed_while_starting() {
  Counts& returned = published_counts();
  be_killed_in(number_argument(0));
  launch_from_threads(returned, LONG_MAX, [] {});
}

// The argument is the delay in microseconds, from when the threads set out.
void killed_while_launching() {
  launch_from_threads(published_counts(), LONG_MAX, [] { be_killed_in(number_argument(0)); });
}

// The arguments are the launches of the first thread before the timer starts, and its delay in microseconds.
void killed_after_launches() {
  Counts& returned = published_counts();
  launch_from_threads(returned, LONG_MAX, [&] {
    while (returned[0] < number_argument(0)) usleep(100);
    be_killed_in(number_argument(1));
  });
}

// The argument is the number of kernels, each of which has a new name and is launched once.
void many_names() {
  const Device device;
  for (long index = 0; index < number_argument(0); ++index) {
    cl_kernel kernel = device.kernel(("generated_kernel_" + std::to_string(index)).c_str());
    Device::launch_on(device.queue, kernel);
    CL(clReleaseKernel(kernel));
    if (index % 100 == 0) device.finish();
  }
  device.finish();
  show("KiB", peak_memory_kib());
}

// The arguments are the number of threads that are alive at once, and the launches of each.
void many_threads() {
  const Device device;
  std::latch have_launched(number_argument(0));
  std::vector<std::jthread> threads(number_argument(0));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      device.launch(number_argument(1));
      device.finish();
      have_launched.arrive_and_wait();
    });
  }
  threads.clear();
  show("KiB", peak_memory_kib());
}

// The argument is the number of launches on each thread.
void launch() {
  launch_from_threads(published_counts(), number_argument(0), [] {});
}

// The same, while all descriptors but the first three are closed a hundred times.
void close_descriptors() {
  Counts& returned = published_counts();
  launch_from_threads(returned, number_argument(0), [&] {
    for (long round = 1; round <= 100; ++round) {
      while (returned[0] < number_argument(0) * round / 100) usleep(100);
      closefrom(3);
    }
  });
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(killed_while_starting), SCENARIO(killed_while_launching),
                             SCENARIO(killed_after_launches), SCENARIO(many_names), SCENARIO(many_threads),
                             SCENARIO(launch), SCENARIO(close_descriptors)});
}
