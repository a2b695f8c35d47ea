// Usage: known_work SHAPE LAUNCHES ROUNDS. Launches a kernel whose work has this shape, and prints its device
// time by the program's own events.
#include <cmath>
#include <random>
#include <vector>

#include "program.hpp"

namespace {

const char* spin_source = R"(
  kernel void first(global float* out, uint rounds) {
    float value = out[0];
    for (uint i = 0; i < rounds; ++i) value = value * 0.999f + 1;
    out[0] = value;
  })";

// `factor` scales a launch's rounds, given how far through the run it is, and its number.
void run(auto&& factor) {
  const long launches = number_argument(0), rounds = number_argument(1);
  kernel_source = spin_source;
  const Device device;
  cl_command_queue queue = device.new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel spin = device.first;
  cl_mem out = device.buffer(sizeof(float));
  CL(clSetKernelArg(spin, 0, sizeof(cl_mem), &out));
  std::vector<cl_event> events(launches);
  for (long i = 0; i < launches; ++i) {
    const auto own = static_cast<cl_uint>(static_cast<double>(rounds) *
                                          factor(static_cast<double>(i) / static_cast<double>(launches), i));
    CL(clSetKernelArg(spin, 1, sizeof own, &own));
    Device::launch_on(queue, spin, &events[i]);
  }
  CL(clFinish(queue));
  cl_ulong total = 0;
  for (cl_event event : events) {
    total += info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) -
             info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
  }
  show("device time", static_cast<long>(total));
}

void steady() {
  run([](double, long) { return 1.0; });
}
void two_valued() {
  run([](double, long number) { return number % 3 == 0 ? 2.9 : 0.05; });
}
void ramped() {
  run([](double share, long) { return 2 * share; });
}
void heavy_tailed() {
  std::mt19937 random(std::random_device{}());
  std::lognormal_distribution<double> factor(-1, 1.5);
  run([&](double, long) { return factor(random); });
}
void rarely_long() {
  run([](double, long number) { return number % 1000 == 999 ? 1000.0 : 1.0; });
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(steady), SCENARIO(two_valued), SCENARIO(ramped), SCENARIO(heavy_tailed),
                             SCENARIO(rarely_long)});
}
