// Launches an empty kernel as often as the first argument says, with a clFinish after every hundred.
#include <algorithm>
#include <array>
#include <barrier>
#include <ctime>
#include <thread>
#include <vector>

#include "peak_memory.hpp"
#include "program.hpp"

namespace {

constexpr long kBatch = 100;

long time_of(clockid_t clock, auto&& work) {
  timespec start{}, end{};
  clock_gettime(clock, &start);
  work();
  clock_gettime(clock, &end);
  return (end.tv_sec - start.tv_sec) * 1'000'000'000 + end.tv_nsec - start.tv_nsec;
}

void launch_batches(const Device& device, long commands) {
  for (long done = 0; done < commands; done += kBatch) {
    device.launch(kBatch);
    device.finish();
  }
}

void repeat(auto&& batch) {
  batch();  // the driver may compile at the first launch
  show("nanoseconds", time_of(CLOCK_MONOTONIC, [&] {
         for (long done = 0; done < number_argument(0); done += kBatch) batch();
       }));
}

void plain() {
  const Device device;
  repeat([&] { launch_batches(device, kBatch); });
}

// The least that any profiler must do: the queue's flag, an event, and four queries.
void plain_floor() {
  Device device;
  device.queue = device.new_queue(CL_QUEUE_PROFILING_ENABLE);
  std::array<cl_event, kBatch> events{};
  repeat([&] {
    for (cl_event& event : events) Device::launch_on(device.queue, device.first, &event);
    device.finish();
    for (cl_event event : events) {
      for (cl_uint stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_END; ++stage) {
        info<cl_ulong>(clGetEventProfilingInfo, event, stage);
      }
      CL(clReleaseEvent(event));
    }
  });
}

// The second argument is how many threads share the launches, each on its own queue. The time is the
// processor's, of the whole process.
void threads() {
  const Device device;
  const long count = number_argument(1);
  std::barrier together(count + 1);
  std::vector<std::jthread> workers(count);
  for (std::jthread& worker : workers) {
    Device own = device;
    own.queue = device.new_queue();
    own.first = device.kernel("first");
    worker = std::jthread([&together, own, count] {
      launch_batches(own, kBatch);
      together.arrive_and_wait();
      together.arrive_and_wait();
      launch_batches(own, number_argument(0) / count);
    });
  }
  together.arrive_and_wait();
  show("nanoseconds", time_of(CLOCK_PROCESS_CPUTIME_ID, [&] {
         together.arrive_and_wait();
         workers.clear();
       }));
}

// The launches wait for a user event. The time is the median one of a clFinish on another queue.
void time_idle_finish(auto&& finish) {
  const Device device;
  cl_command_queue idle = device.new_queue();
  Device::launch_on(idle, device.first);
  CL(clFinish(idle));
  cl_event gate = device.user_event();
  Device::launch_on(device.queue, device.first, nullptr, gate);
  device.launch(number_argument(0) - 1);
  std::array<long, 31> times{};
  for (long& time : times) {
    time = time_of(CLOCK_MONOTONIC, [&] {
      for (long i = 0; i < kBatch; ++i) finish(idle);
    });
  }
  std::ranges::sort(times);
  show("nanoseconds", times[times.size() / 2] / kBatch);
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  device.finish();
}

void idle_finish() {
  time_idle_finish([](cl_command_queue queue) { CL(clFinish(queue)); });
}

// The least that it takes to time a wait: the clock, before and after.
void idle_finish_floor() {
  time_idle_finish([](cl_command_queue queue) { time_of(CLOCK_MONOTONIC, [&] { CL(clFinish(queue)); }); });
}

// A hundred buffers are alive at a time.
void allocations() {
  const Device device;
  std::array<cl_mem, kBatch> buffers{};
  repeat([&] {
    for (cl_mem& buffer : buffers) buffer = device.buffer(4096);
    for (cl_mem buffer : buffers) CL(clReleaseMemObject(buffer));
  });
}

void memory() {
  const Device device;
  const long tenth = number_argument(0) / 10;
  launch_batches(device, tenth);
  show("KiB after a tenth", peak_memory_kib());
  launch_batches(device, 9 * tenth);
  show("KiB at the end", peak_memory_kib());
}

// Runs the shell command that is its argument, so that there is a log which spans that.
void parent() {
  launch_batches(Device(), kBatch);
  REQUIRE(std::system(arguments[0]) == 0);
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(
      argv, {SCENARIO(plain), SCENARIO(plain_floor), SCENARIO(threads), SCENARIO(idle_finish),
             SCENARIO(idle_finish_floor), SCENARIO(allocations), SCENARIO(memory), SCENARIO(parent)});
}
