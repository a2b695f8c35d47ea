// CUDA graphs, through the runtime.
#include <cupti_activity.h>
#include <dlfcn.h>
#include <link.h>

#include <fstream>
#include <string>

#include "scenario.hpp"

extern "C" __global__ void node() {}

#if CUDART_VERSION >= 12040
extern "C" __global__ void loop_body(cudaGraphConditionalHandle again, int* passes) {
  cudaGraphSetConditional(again, ++*passes < 10);
}
#endif

namespace {

cudaGraphExec_t instantiated(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

cudaGraphExec_t captured(int nodes) {
  cudaStream_t stream;
  cudaGraph_t graph;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < nodes; ++i) node<<<1, 1, 0, stream>>>();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return instantiated(graph);
}

void play(cudaGraphExec_t graph, int times) {
  for (int i = 0; i < times; ++i) CHECK(cudaGraphLaunch(graph, nullptr));
  CHECK(cudaDeviceSynchronize());
}

void replay() {
  play(captured(3), 100);
  count("node", 300);
}

void while_node() {
#if CUDART_VERSION >= 12040
  cudaGraph_t graph;
  CHECK(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t added;
#if CUDART_VERSION >= 13000
  CHECK(cudaGraphAddNode(&added, graph, nullptr, nullptr, 0, &loop));
#else
  CHECK(cudaGraphAddNode(&added, graph, nullptr, 0, &loop));
#endif

  int *passes, made = 0;
  CHECK(cudaMalloc(&passes, sizeof made));
  CHECK(cudaMemset(passes, 0, sizeof made));
  void* arguments[] = {&loop.conditional.handle, &passes};
  const cudaKernelNodeParams body = {reinterpret_cast<void*>(loop_body), dim3(1), dim3(1), 0, arguments};
  CHECK(cudaGraphAddKernelNode(&added, loop.conditional.phGraph_out[0], nullptr, 0, &body));
  play(instantiated(graph), 1);
  CHECK(cudaMemcpy(&made, passes, sizeof made, cudaMemcpyDeviceToHost));
  count("loop_body", made);
#else
  std::fputs("while nodes need CUDA 12.4\n", stderr);
  std::exit(kUnsupported);
#endif
}

// A small pool brings on within a million kernels what otherwise takes 25 million.
void shrink_cupti_pool() {
  int devices = 0;
  CHECK(cudaGetDeviceCount(&devices));
  const char* path = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        if (std::strstr(library->dlpi_name, "libcupti"))
          *static_cast<const char**>(found) = library->dlpi_name;
        return 0;
      },
      &path);
  CHECK(path == nullptr);
  const auto set_attribute = reinterpret_cast<decltype(&cuptiActivitySetAttribute)>(
      dlsym(dlopen(path, RTLD_LAZY), "cuptiActivitySetAttribute"));
  size_t limit = 8, size = sizeof limit;
  CHECK(set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &limit));
}

double device_bytes() {
  size_t free = 0, total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return total - free;
}

// Leaves out the log's own mapping. Some sandboxes give only the total.
double host_bytes() {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmRSS:" || word == "RssAnon:") status >> kib;
  }
  CHECK(kib == 0);
  return kib * 1024;
}

void long_replay() {
  shrink_cupti_pool();
  const cudaGraphExec_t graph = captured(100);
  const auto play_100_000 = [&] {
    for (int i = 0; i < 10; ++i) play(graph, 100);
  };
  for (int i = 0; i < 2; ++i) play_100_000();
  const double device_before = device_bytes(), host_before = host_bytes();
  for (int i = 0; i < 18; ++i) play_100_000();
  figure("device_growth", device_bytes() - device_before);
  figure("host_growth", host_bytes() - host_before);
  count("node", 20 * 100'000);
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(replay), SCENARIO(while_node), SCENARIO(long_replay)});
}
