// Launches an empty kernel as often as the argument says, with a clFinish after every hundred.
#include <array>
#include <chrono>

#include "program.hpp"

namespace {

constexpr long kBatch = 100;

void repeat(auto&& batch) {
  batch();  // the driver may compile at the first launch
  const auto start = std::chrono::steady_clock::now();
  for (long done = kBatch; done < number_argument(0); done += kBatch) batch();
  show("nanoseconds", std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
}

void plain() {
  const Device device;
  repeat([&] {
    device.launch(kBatch);
    device.finish();
  });
}

// The least that any profiler must do: the queue's flag, an event, and four queries.
void timing_floor() {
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

}  // namespace

int main(int, char** argv) { return run_scenario(argv, {SCENARIO(plain), SCENARIO(timing_floor)}); }
