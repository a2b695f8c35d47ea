// Uses only the driver's API.
#include <cuda.h>

#include "scenario.hpp"

namespace {

constexpr const char* kPtx =
    ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry tick() { ret; }\n";

struct Device {
  CUfunction tick = nullptr;
  CUstream stream = nullptr;

  Device() {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, kPtx));
    CHECK(cuModuleGetFunction(&tick, module, "tick"));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  }

  void launch(int times, decltype(&cuLaunchKernel) through = cuLaunchKernel) const {
    for (int i = 0; i < times; ++i) CHECK(through(tick, 2, 1, 1, 32, 1, 1, 0, stream, nullptr, nullptr));
  }
};

void direct() {
  Device().launch(200);
  CHECK(cuCtxSynchronize());
  count("tick", 200);
}

void proc_address() {
  const Device device;
  void* function = nullptr;
#if CUDA_VERSION >= 12000
  CHECK(cuGetProcAddress("cuLaunchKernel", &function, CUDA_VERSION, 0, nullptr));
#else
  CHECK(cuGetProcAddress("cuLaunchKernel", &function, CUDA_VERSION, 0));
#endif
  device.launch(200, reinterpret_cast<decltype(&cuLaunchKernel)>(function));
  CHECK(cuCtxSynchronize());
  count("tick", 200);
}

void replay() {
  const Device device;
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamBeginCapture(device.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  device.launch(3);
  CHECK(cuStreamEndCapture(device.stream, &graph));
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 100; ++i) CHECK(cuGraphLaunch(executable, device.stream));
  CHECK(cuCtxSynchronize());
  count("tick", 300);
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(direct), SCENARIO(proc_address), SCENARIO(replay)});
}
