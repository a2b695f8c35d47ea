#include "cuda/calls/call_table.hpp"

#include <cupti.h>

#include <algorithm>

#include "log/vocabulary/cuda_calls.hpp"

namespace clprof::shim::cuda {
namespace {

using log::Memory;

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
  return {
      .name = "graph launch", .is_graph_launch = true, .read = [](const void* parameters, CallFacts& facts) {
        read_stream<cuGraphLaunch_params>(parameters, facts);
        facts.graph = static_cast<const cuGraphLaunch_params*>(parameters)->hGraph;
      }};
}
constexpr CallInfo instantiation() { return {.kind = Kind::build, .instantiates = true}; }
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

// Those that have a stream all take it first.
constexpr CallInfo control(Role role) {
  const bool has_stream = role == Role::begin_capture || role == Role::end_capture || role == Role::poll;
  return {.kind = Kind::sync,
          .role = role,
          .read = has_stream ? read_stream<cuStreamEndCapture_params> : nullptr};
}

// For a packed or compressed format, this is as if each channel took a byte.
template <class Description>
uint64_t array_size(const Description* array, unsigned levels) {
  if (!array) return 0;
  const CUarray_format format = array->Format;
  const uint64_t channel = format == CU_AD_FORMAT_FLOAT || format == CU_AD_FORMAT_SIGNED_INT32 ||
                                   format == CU_AD_FORMAT_UNSIGNED_INT32
                               ? 4
                           : format == CU_AD_FORMAT_HALF || format == CU_AD_FORMAT_SIGNED_INT16 ||
                                   format == CU_AD_FORMAT_UNSIGNED_INT16
                               ? 2
                               : 1;
  uint64_t depth = 0, elements = 0;
  bool has_layers = false;
  if constexpr (requires { array->Depth; }) {
    if (array->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) return 0;
    depth = array->Depth;
    has_layers = array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
  }
  const auto at = [](uint64_t size, unsigned level) { return std::max<uint64_t>(size >> level, 1); };
  for (unsigned level = 0; level < std::clamp(levels, 1U, 32U); ++level)
    elements += at(array->Width, level) * at(array->Height, level) * at(depth, has_layers ? 0 : level);
  return elements * channel * array->NumChannels;
}

// The size of a copy, fill or allocation, by whichever names its parameters have.
template <class P>
uint64_t size_of(const P& p) {
  if constexpr (requires { p.pMipmappedArrayDesc; })
    return array_size(p.pMipmappedArrayDesc, p.numMipmapLevels);
  if constexpr (requires { p.pAllocateArray; }) return array_size(p.pAllocateArray, 1);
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

// The memory that a call is about is its first parameter, or where that points if the call makes it.
uint64_t first_word(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}
uint64_t word_given_out(const void* parameters) {
  return first_word(*static_cast<const void* const*>(parameters));
}

template <class Params>
constexpr CallInfo allocates(Memory kind, MemoryUse use = MemoryUse::allocate) {
  CallInfo info = memory<Params>(Kind::allocation);
  info.memory_use = use;
  info.memory = kind;
  info.read_memory = [](const void* parameters) {
    const auto& p = *static_cast<const Params*>(parameters);
    constexpr bool kRegisters = std::is_same_v<Params, cuMemHostRegister_v2_params>;
    MemoryFacts facts{kRegisters ? first_word(parameters) : word_given_out(parameters), size_of(p)};
    if constexpr (requires { p.pPitch; }) facts.bytes = *p.pPitch * p.Height;
    return facts;
  };
  return info;
}

constexpr CallInfo creates_physical() {
  CallInfo info = allocates<cuMemCreate_params>(Memory::device, MemoryUse::create_physical);
  info.read = [](const void* parameters, CallFacts& facts) {
    const auto& p = *static_cast<const cuMemCreate_params*>(parameters);
    facts.shape.bytes = p.size;
    facts.location = p.prop ? &p.prop->location : nullptr;
  };
  return info;
}

template <class Params>
constexpr CallInfo frees() {
  return {.kind = Kind::allocation,
          .read = read_stream<Params>,
          .memory_use = MemoryUse::free,
          .read_memory = [](const void* parameters) { return MemoryFacts{first_word(parameters)}; }};
}

template <class Params>
constexpr CallInfo of_physical(MemoryUse use) {
  return {.kind = Kind::allocation, .memory_use = use, .read_memory = [](const void* parameters) {
            const auto& p = *static_cast<const Params*>(parameters);
            MemoryFacts facts;
            if constexpr (requires { *p.handle; })
              facts.handle = *p.handle;
            else if constexpr (requires { p.handle; })
              facts.handle = p.handle;
            if constexpr (requires { p.ptr; }) facts = {facts.handle, p.size, p.ptr};
            return facts;
          }};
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
