// A stand-in libcuda.so.1 with two devices. It runs nothing, and tells CUPTI what a real driver would.
#pragma once

#include <cupti.h>

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "tool.hpp"

struct CUctx_st {
  uint32_t id;
  CUdevice device;
  int references = 1;
  std::atomic<bool> destroyed = false;
  bool freed = false;  // a primary context's handle outlives it, and that of another does not
};

struct CUfunc_st {
  std::string name;
  uint64_t duration = fake_cuda::kDefaultDuration;
  bool takes_duration = false;  // as its first argument
  bool faults = false;
};

struct CUgraph_st {
  uint32_t id;
  struct Node {
    CUgraphNodeType type;
    std::function<void(CUstream, uint32_t graph_id)> run;
  };
  std::vector<Node> nodes;
  bool invalidated = false;
};

struct CUstream_st {
  uint32_t id;
  CUcontext context = nullptr;  // null if it is that of the calling thread
  uint64_t free_at = 0;
  std::atomic<CUgraph> capture = nullptr;
};

namespace fake_cuda {

inline constexpr int kRegisters = 24;
inline constexpr int kStaticSharedBytes = 128;

struct Driver {
  struct Waiting {
    CUstream stream;
    uint64_t duration;
    std::shared_ptr<Span> span, after;
  };

  std::atomic<int> process = 0;  // that called cuInit
  std::atomic<bool> down = false, faulted = false, calls_hidden = false, launches_block = false;
  std::atomic<int> threads_registering_code = 0;
  std::atomic<Pace> pace = Pace::prompt;
  std::atomic<Tool*> tool = nullptr;
  std::atomic<uint32_t> next_correlation = 1, next_context = 1, next_stream = 13, next_graph = 1;
  std::atomic<size_t> records_to_drop = 0;
  std::atomic<CUgraph> capture = nullptr;

  std::mutex mutex;  // never held while CUPTI is called
  std::map<uint32_t, CUstream> streams;
  std::map<uint32_t, CUgraph> captured_graphs;
  std::vector<Waiting> waiting;
};

Driver& driver();
CUcontext current_context();
uint32_t current_correlation();
CUstream resolve(CUstream stream, bool per_thread = false);
// The graph that a stream is capturing, or null.
CUgraph capture_on(CUstream stream);

// Why this process cannot use CUDA, if it cannot.
CUresult usable();
// A call that waits or polls ruins another thread's capture, unless this thread has opted out.
CUresult refuse_during_capture();

template <class Value, class Answer>
CUresult answer(Value* out, Answer value) {
  const CUresult status = usable();
  if (status == CUDA_SUCCESS) *out = static_cast<Value>(value);
  return status;
}

// Fails the test if it has been destroyed.
CUcontext alive(CUcontext context);
bool is_pinned(const void* pointer);

// Puts work of that length on a stream. It does not start before `after` has ended.
std::shared_ptr<Span> schedule(CUstream stream, uint64_t duration, std::shared_ptr<Span> after = nullptr);
// Waits for one stream, or with null for all.
CUresult wait_for_device(CUstream stream = nullptr);
CUresult wait_for(const Span& span);
void resource_callback(CUpti_CallbackIdResource id, CUcontext context, CUstream stream = nullptr,
                       void* descriptor = nullptr);

struct Call {
  CUpti_CallbackId id;
  const char* function;
  const void* parameters;
  const char* symbol = nullptr;
  bool needs_context = true;  // and fails after a fault
};

// New in CUDA 13 and 13.2, so the headers may lack them.
inline constexpr CUpti_CallbackId kCtxSynchronizeV2 = 800, kMemcpyWithAttributesAsync = 837;

// Runs the body between the entry and exit callbacks.
CUresult traced(const Call& call, const std::function<CUresult()>& body);

}  // namespace fake_cuda

#define CALL(function, ...) \
  fake_cuda::Call { CUPTI_DRIVER_TRACE_CBID_##function, #function, __VA_ARGS__ }
