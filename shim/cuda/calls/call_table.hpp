#pragma once

#include <span>

#include "core/thread/site.hpp"
#include "cuda/record_layout.hpp"

namespace clprof::shim::cuda {

// What a call's parameters say.
struct CallFacts {
  log::Shape shape;
  CUstream stream = nullptr;
  CUevent event = nullptr;
  CUgraphExec graph = nullptr;
  bool has_stream = false;
  const CUmemLocation* location = nullptr;  // of physical memory
  bool is_empty = false;                    // of zero bytes, so the device will not hear of it
};

// What a call does to memory. Physical memory is that of cuMemCreate.
enum class MemoryUse : uint8_t {
  none,
  allocate,
  free,
  create_physical,
  retain_physical,
  release_physical,
  map,
  unmap
};

// What a call has made, or is about to free.
struct MemoryFacts {
  uint64_t handle = 0;
  uint64_t bytes = 0;
  uint64_t address = 0;  // of a mapping
};

enum class Role : uint8_t {
  record,
  record_event,
  wait_for_event,
  poll,
  // These are followed even while recording is paused.
  begin_capture,
  end_capture,
  end_context,
  start_profiler,
  stop_profiler
};

struct CallInfo {
  const char* function = nullptr;
  Kind kind = Kind::other;
  Role role = Role::record;
  const char* name = nullptr;  // of the command, until the driver reports its own
  bool is_graph_launch = false;
  bool instantiates = false;
  bool blocks = false;
  bool per_thread = false;  // a null stream is the thread's own
  void (*read)(const void* parameters, CallFacts& facts) = nullptr;
  MemoryUse memory_use = MemoryUse::none;
  log::Memory memory = log::Memory::unknown;  // that it allocates
  // What the call gives out can be read only once it has succeeded.
  MemoryFacts (*read_memory)(const void* parameters) = nullptr;

  bool is_followed_in_pauses() const { return role >= Role::begin_capture || instantiates; }
};

// By callback id. The entry of a function that we do not follow has no name.
std::span<const CallInfo> call_table();

}  // namespace clprof::shim::cuda
