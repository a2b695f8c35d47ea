// Launches, copies, memsets, graphs and waits.
#include <bit>

#include "driver.hpp"

using namespace fake_cuda;

namespace {

void deliver(const auto& record, std::shared_ptr<Span> span) {
  Tool* const tool = driver().tool;
  if (!tool) return;
  if (driver().records_to_drop > 0) {
    --driver().records_to_drop;
    tool->drop(1);
  } else {
    tool->add({bytes_of(record), std::move(span)});
  }
}

// A node's handle is its id, as cuptiGetGraphNodeId gives it.
CUgraphNode node_handle(CUgraph graph, uint64_t index) {
  return std::bit_cast<CUgraphNode>(uint64_t{graph->id} << 32 | index);
}

void add_node(CUgraph graph, CUgraph_st::Node node) {
  CUpti_GraphData created{
      .graph = graph, .node = node_handle(graph, graph->nodes.size()), .nodeType = node.type};
  graph->nodes.push_back(std::move(node));
  resource_callback(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, current_context(), nullptr, &created);
}

// Runs the work now, or adds it to the graph that the stream is capturing.
template <class Struct>
CUresult submit(Struct record, CUstream stream, uint64_t duration = kDefaultDuration) {
  CUgraph graph = stream->capture;
  const uint64_t node = graph ? graph->nodes.size() : 0;
  auto run = [=](CUstream on, uint32_t graph_id) mutable {
    if (driver().pace == Pace::replayed) return;
    CUcontext context = on->context ?: current_context();
    record.deviceId = context->device;
    record.contextId = context->id;
    record.streamId = on->id;
    record.correlationId = current_correlation();
    record.graphId = graph_id;
    record.graphNodeId = graph_id ? uint64_t{graph_id} << 32 | node : 0;
    deliver(record, schedule(on, duration));
  };
  if (graph) {
    add_node(graph, {record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? CU_GRAPH_NODE_TYPE_KERNEL
                     : record.kind == CUPTI_ACTIVITY_KIND_MEMSET          ? CU_GRAPH_NODE_TYPE_MEMSET
                                                                          : CU_GRAPH_NODE_TYPE_MEMCPY,
                     run});
  } else {
    run(stream, 0);
  }
  return CUDA_SUCCESS;
}

const char* name_of(CUfunction function) { return function ? function->name.c_str() : nullptr; }

template <class Shape>
CUresult launch(const Shape& shape, CUfunction function, void** arguments, bool per_thread = false) {
  if (!function) return CUDA_ERROR_INVALID_HANDLE;
  if (shape.gridDimX == 0 || shape.blockDimX > 1024) return CUDA_ERROR_INVALID_VALUE;
  CUpti_ActivityKernel9 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = name_of(function);
  record.gridX = shape.gridDimX;
  record.gridY = shape.gridDimY;
  record.gridZ = shape.gridDimZ;
  record.blockX = shape.blockDimX;
  record.blockY = shape.blockDimY;
  record.blockZ = shape.blockDimZ;
  record.registersPerThread = kRegisters;
  record.staticSharedMemory = kStaticSharedBytes;
  record.dynamicSharedMemory = shape.sharedMemBytes;
  const uint64_t duration =
      function->takes_duration && arguments ? *static_cast<uint64_t*>(arguments[0]) : function->duration;
  const CUresult status = submit(record, resolve(shape.hStream, per_thread), duration);
  if (function->faults) fault();
  return driver().launches_block && !driver().capture ? wait_for_device() : status;
}

template <class Struct = CUpti_ActivityMemcpy5>
Struct copy_record(CUpti_ActivityMemcpyKind direction, size_t bytes) {
  Struct record{};
  const bool between_peers = direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  record.kind = between_peers ? CUPTI_ACTIVITY_KIND_MEMCPY2 : CUPTI_ACTIVITY_KIND_MEMCPY;
  record.copyKind = direction;
  record.srcKind = record.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  record.bytes = bytes;
  return record;
}

void* on_host(CUdeviceptr pointer) { return std::bit_cast<void*>(pointer); }

// The bytes move at once, if both ends are given. A missing target counts as pinned. A copy to pageable
// memory holds the host until it has ended, as does one from there that is too large to go with its command.
CUresult copy(CUpti_ActivityMemcpyKind direction, void* to, const void* from, size_t bytes, CUstream stream) {
  if (bytes == 0) return CUDA_SUCCESS;  // which leaves no record
  if (to && from && !resolve(stream)->capture) std::memmove(to, from, bytes);
  auto record = copy_record(direction, bytes);
  constexpr auto kPinned = CUPTI_ACTIVITY_MEMORY_KIND_PINNED, kPageable = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  if (direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD) record.srcKind = is_pinned(from) ? kPinned : kPageable;
  if (direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
    record.dstKind = !to || is_pinned(to) ? kPinned : kPageable;
  submit(record, resolve(stream));
  constexpr size_t kLargestInline = 64 << 10;
  const bool holds_host =
      record.dstKind == kPageable || (record.srcKind == kPageable && bytes > kLargestInline);
  return holds_host && !resolve(stream)->capture ? wait_for_device(resolve(stream)) : CUDA_SUCCESS;
}

CUresult wait_unless_capturing(CUstream stream) {
  const CUresult status = refuse_during_capture();
  return status == CUDA_SUCCESS ? wait_for_device(stream) : status;
}

CUresult synchronize() { return wait_unless_capturing(nullptr); }

// The executable graph is a copy, whose nodes have ids of their own.
CUgraphExec instantiate(CUgraph graph) {
  auto* const copy = new CUgraph_st{driver().next_graph++, graph->nodes};
  for (size_t index = 0; index < copy->nodes.size(); ++index) {
    CUpti_GraphData cloned{.graph = copy,
                           .originalGraph = graph,
                           .node = node_handle(copy, index),
                           .originalNode = node_handle(graph, index),
                           .nodeType = copy->nodes[index].type};
    resource_callback(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, current_context(), nullptr, &cloned);
  }
  return reinterpret_cast<CUgraphExec>(copy);
}

CUresult launch_graph(CUgraphExec executable, CUstream stream) {
  auto* const graph = reinterpret_cast<CUgraph>(executable);
  for (const auto& node : graph->nodes) node.run(stream, graph->id);
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

}  // namespace

#define LAUNCH_PARAMETERS                                                                   \
  CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
      unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments
#define LAUNCH_ARGUMENTS \
  function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments

// Each of these also has a form whose default stream is the thread's own.
#define DEFINE_LAUNCHES(suffix, per_thread)                                                              \
  CUresult cuLaunchKernel##suffix(LAUNCH_PARAMETERS, void** extra) {                                     \
    const cuLaunchKernel##suffix##_params parameters{LAUNCH_ARGUMENTS, extra};                           \
    return traced(CALL(cuLaunchKernel##suffix, &parameters, name_of(function)),                          \
                  [&] { return launch(parameters, function, arguments, per_thread); });                  \
  }                                                                                                      \
  CUresult cuLaunchCooperativeKernel##suffix(LAUNCH_PARAMETERS) {                                        \
    const cuLaunchCooperativeKernel##suffix##_params parameters{LAUNCH_ARGUMENTS};                       \
    return traced(CALL(cuLaunchCooperativeKernel##suffix, &parameters, name_of(function)),               \
                  [&] { return launch(parameters, function, arguments, per_thread); });                  \
  }                                                                                                      \
  CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig* config, CUfunction function, void** arguments, \
                                    void** extra) {                                                      \
    const cuLaunchKernelEx##suffix##_params parameters{config, function, arguments, extra};              \
    return traced(CALL(cuLaunchKernelEx##suffix, &parameters, name_of(function)), [&] {                  \
      return config ? launch(*config, function, arguments, per_thread) : CUDA_ERROR_INVALID_VALUE;       \
    });                                                                                                  \
  }                                                                                                      \
  CUresult cuGraphLaunch##suffix(CUgraphExec executable, CUstream stream) {                              \
    const cuGraphLaunch##suffix##_params parameters{executable, stream};                                 \
    return traced(CALL(cuGraphLaunch##suffix, &parameters),                                              \
                  [&] { return launch_graph(executable, resolve(stream, per_thread)); });                \
  }

extern "C" {

DEFINE_LAUNCHES(, false)
DEFINE_LAUNCHES(_ptsz, true)

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t bytes) {
  const cuMemcpyHtoD_v2_params parameters{to, from, bytes};
  return traced(CALL(cuMemcpyHtoD_v2, &parameters), [&] {
    copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, on_host(to), from, bytes, nullptr);
    return synchronize();
  });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  const cuMemcpyHtoDAsync_v2_params parameters{to, from, bytes, stream};
  return traced(CALL(cuMemcpyHtoDAsync_v2, &parameters),
                [&] { return copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, on_host(to), from, bytes, stream); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  const cuMemcpyDtoHAsync_v2_params parameters{to, from, bytes, stream};
  return traced(CALL(cuMemcpyDtoHAsync_v2, &parameters),
                [&] { return copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, to, on_host(from), bytes, stream); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  const cuMemcpyDtoDAsync_v2_params parameters{to, from, bytes, stream};
  return traced(CALL(cuMemcpyDtoDAsync_v2, &parameters), [&] {
    return copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, on_host(to), on_host(from), bytes, stream);
  });
}

// Under another name, since only newer headers declare it.
CUresult copy_with_attributes(CUdeviceptr, CUdeviceptr, size_t, void*,
                              CUstream) asm("cuMemcpyWithAttributesAsync");
CUresult copy_with_attributes(CUdeviceptr to, CUdeviceptr from, size_t bytes, void* attributes,
                              CUstream stream) {
  const struct {
    CUdeviceptr to, from;
    size_t bytes;
    void* attributes;
    CUstream stream;
  } parameters{to, from, bytes, attributes, stream};
  return traced({kMemcpyWithAttributesAsync, "cuMemcpyWithAttributesAsync", &parameters}, [&] {
    return copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, on_host(to), on_host(from), bytes, stream);
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           size_t bytes, CUstream stream) {
  const cuMemcpyPeerAsync_params parameters{to, to_context, from, from_context, bytes, stream};
  return traced(CALL(cuMemcpyPeerAsync, &parameters), [&] {
    auto record = copy_record<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, bytes);
    record.srcDeviceId = from_context->device;
    record.dstDeviceId = to_context->device;
    return submit(record, resolve(stream));
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  const cuMemsetD8Async_params parameters{to, value, bytes, stream};
  return traced(CALL(cuMemsetD8Async, &parameters), [&] {
    if (bytes == 0) return CUDA_SUCCESS;
    if (to && !resolve(stream)->capture) std::memset(on_host(to), value, bytes);
    CUpti_ActivityMemset4 record{};
    record.kind = CUPTI_ACTIVITY_KIND_MEMSET;
    record.value = value;
    record.bytes = bytes;
    record.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    return submit(record, resolve(stream));
  });
}

// Only as a graph's node, which CUPTI has no record of.
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  if (!capture_on(stream)) return CUDA_ERROR_NOT_SUPPORTED;
  add_node(capture_on(stream), {CU_GRAPH_NODE_TYPE_HOST, [=](CUstream, uint32_t) { function(data); }});
  return usable();
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  const cuStreamBeginCapture_v2_params parameters{stream, mode};
  return traced(CALL(cuStreamBeginCapture_v2, &parameters), [&] {
    auto* const made = new CUgraph_st{driver().next_graph++};
    driver().capture = resolve(stream)->capture = made;
    const std::lock_guard lock(driver().mutex);
    driver().captured_graphs[made->id] = made;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const cuStreamEndCapture_params parameters{stream, graph};
  return traced(CALL(cuStreamEndCapture, &parameters), [&] {
    driver().capture = nullptr;
    *graph = resolve(stream)->capture;
    const std::lock_guard lock(driver().mutex);
    for (const auto& [id, each] : driver().streams) {
      if (each->capture == *graph) each->capture = nullptr;
    }
    return (*graph)->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  for (size_t i = 0; nodes && i < std::min(*count, graph->nodes.size()); ++i)
    nodes[i] = node_handle(graph, i);
  return answer(count, graph->nodes.size());
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  const auto id = std::bit_cast<uint64_t>(node);
  const std::lock_guard lock(driver().mutex);
  return answer(type, driver().captured_graphs.at(id >> 32)->nodes.at(static_cast<uint32_t>(id)).type);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  const cuGraphInstantiateWithFlags_params parameters{executable, graph, flags};
  return traced(CALL(cuGraphInstantiateWithFlags, &parameters),
                [&] { return answer(executable, instantiate(graph)); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  const cuStreamSynchronize_params parameters{stream};
  return traced(CALL(cuStreamSynchronize, &parameters),
                [&] { return wait_unless_capturing(resolve(stream)); });
}

CUresult cuCtxSynchronize() { return traced(CALL(cuCtxSynchronize, nullptr), synchronize); }

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return traced({kCtxSynchronizeV2, "cuCtxSynchronize_v2", &context}, synchronize);
}

CUresult cuProfilerStart() { return traced(CALL(cuProfilerStart, nullptr), succeed); }
CUresult cuProfilerStop() { return traced(CALL(cuProfilerStop, nullptr), succeed); }

}  // extern "C"
