#pragma once

#include <span>

#include "core/site.hpp"
#include "cuda/record_layout.hpp"

namespace clprof::shim::cuda {

// What a call's parameters say.
struct CallFacts {
  log::Shape shape;
  CUstream stream = nullptr;
  CUevent event = nullptr;
  bool has_stream = false;
  bool is_empty = false;  // of zero bytes, so the device will not hear of it
};

enum class Role : uint8_t {
  record,
  record_event,
  wait_for_event,
  begin_capture,
  end_capture,
  start_profiler,
  stop_profiler
};

struct CallInfo {
  const char* function = nullptr;
  Kind kind = Kind::other;
  Role role = Role::record;
  const char* name = nullptr;  // of the command, until the driver reports its own
  bool is_graph_launch = false;
  bool blocks = false;
  bool per_thread = false;  // a null stream is the thread's own
  void (*read)(const void* parameters, CallFacts& facts) = nullptr;
};

// By callback id. The entry of a function that we do not follow has no name.
std::span<const CallInfo> call_table();

}  // namespace clprof::shim::cuda
