#include "cuda/call_table.hpp"

#include <cupti.h>

#include "log/cuda_calls.hpp"

namespace clprof::shim::cuda {
namespace {

void read_geometry(const auto& launch, CallFacts& facts) {
  facts.shape = {
      .global = {uint64_t{launch.gridDimX} * launch.blockDimX, uint64_t{launch.gridDimY} * launch.blockDimY,
                 uint64_t{launch.gridDimZ} * launch.blockDimZ},
      .block = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
      .dynamic_shared = launch.sharedMemBytes};
  facts.stream = launch.hStream;
}

template <class Params>
void read_stream(const void* parameters, CallFacts& facts) {
  if constexpr (requires(Params p) { p.hStream; }) {
    facts.stream = static_cast<const Params*>(parameters)->hStream;
    facts.has_stream = true;
  }
}

template <class Params>
constexpr CallInfo launch() {
  return {.kind = Kind::kernel, .read = [](const void* parameters, CallFacts& facts) {
            read_geometry(*static_cast<const Params*>(parameters), facts);
          }};
}

constexpr CallInfo launch_ex() {
  return {.kind = Kind::kernel, .read = [](const void* parameters, CallFacts& facts) {
            if (const auto* config = static_cast<const cuLaunchKernelEx_params*>(parameters)->config)
              read_geometry(*config, facts);
          }};
}

constexpr CallInfo graph_launch() {
  return {.name = "graph launch", .is_graph_launch = true, .read = read_stream<cuGraphLaunch_params>};
}
constexpr CallInfo stream_wait() {
  return {.kind = Kind::sync, .read = read_stream<cuStreamSynchronize_params>};
}
template <class Params>
constexpr CallInfo with_event(Role role) {
  return {.kind = Kind::sync, .role = role, .read = [](const void* parameters, CallFacts& facts) {
            read_stream<Params>(parameters, facts);
            facts.event = static_cast<const Params*>(parameters)->hEvent;
          }};
}

constexpr CallInfo opaque(Kind kind) {
  return {.kind = kind, .name = kind == Kind::other ? "copy" : nullptr};
}

// The capture functions all take the stream first.
constexpr CallInfo control(Role role) {
  const bool has_stream = role == Role::begin_capture || role == Role::end_capture;
  return {.kind = Kind::sync,
          .role = role,
          .read = has_stream ? read_stream<cuStreamEndCapture_params> : nullptr};
}

// The size of a copy, fill or allocation, by whichever names its parameters have.
template <class P>
uint64_t size_of(const P& p) {
  if constexpr (requires { p.pCopy; }) return p.pCopy ? size_of(*p.pCopy) : 0;
  if constexpr (requires { p.ByteCount; }) return p.ByteCount;
  if constexpr (requires { p.bytesize; }) return p.bytesize;
  if constexpr (requires { p.size; }) return p.size;
  uint64_t size = 1;
  if constexpr (requires { p.us; }) size = sizeof p.us;
  if constexpr (requires { p.ui; }) size = sizeof p.ui;
  if constexpr (requires { p.N; }) size *= p.N;
  if constexpr (requires { p.Width; }) size *= p.Width;
  if constexpr (requires { p.WidthInBytes; }) size *= p.WidthInBytes;
  if constexpr (requires { p.Height; }) size *= p.Height;
  if constexpr (requires { p.Depth; }) size *= p.Depth;
  return size;
}

template <class Params>
constexpr CallInfo memory(Kind kind) {
  CallInfo info = opaque(kind);
  info.blocks = log::is_command(kind) && kind != Kind::fill && !requires(Params p) { p.hStream; };
  info.read = [](const void* parameters, CallFacts& facts) {
    read_stream<Params>(parameters, facts);
    facts.shape.bytes = size_of(*static_cast<const Params*>(parameters));
    facts.is_empty = facts.shape.bytes == 0;
  };
  return info;
}

// The parameters of cuMemcpyWithAttributesAsync, which is new in CUDA 13.2.
struct CopyWithAttributes {
  CUdeviceptr target, source;
  size_t size;
  const void* attributes;
  CUstream hStream;
};

constexpr size_t kIds = 1024;

// Filled at first use: as a constant, its pointers would be relocated in every process that loads us.
struct Table : std::array<CallInfo, kIds> {
  Table() : array{} {
#define X(function, id, per_thread_id, description) add(#function, id, per_thread_id, description);
    CLPROF_CUDA_CALLS(X)
#undef X
  }

  void add(const char* function, size_t id, size_t per_thread_id, CallInfo info) {
    info.function = function;
    (*this)[id] = info;
    info.per_thread = true;
    if (per_thread_id != 0) (*this)[per_thread_id] = info;
  }
};

}  // namespace

std::span<const CallInfo> call_table() {
  static const Table table;
  return table;
}

}  // namespace clprof::shim::cuda
