// What the readers of other profilers' files find. They give it in any order.
#pragma once

#include "input/uses_model.hpp"
#include "support/spool.hpp"

namespace clprof::input {

// A name in the file's `Texts`. Zero is the empty one.
using Text = uint32_t;

// Times are on the file's own clock. Past this, none can be right.
inline constexpr Time kLatestTime = Time{1} << 62;
constexpr bool are_valid(Time start, Time end) {
  return -kLatestTime < start && start <= end && end < kLatestTime && end - start <= kLongestRun;
}

// Some time of a host thread.
struct Span {
  // Of two with the same times, the earlier here is around the other.
  enum class Role : uint8_t {
    step,  // a range that is one
    module,
    function,  // of Python
    built_in,  // likewise, but it tells only its caller's line
    range,
    backward_node,
    operation,
    communication,
    call,
    mark,
  };

  Role role = Role::call;
  bool has_failed = false;  // of a call
  Time start = 0;
  Time end = 0;       // kNoTime if it lasted past the end of the recording
  uint64_t link = 0;  // a call's correlation, or an operator's sequence number plus one; zero if it has none
  uint64_t flops = 0;
  uint32_t thread = 0;
  Text name = 0;
  Text detail = 0;  // a function's file, an operator's shapes, a range's domain, or a call's kernel
  Text stack = 0;   // "file(line): function" for each frame, innermost first, with ';' between
  uint32_t number =
      0;  // a function's line, CUPTI's id of a driver's call, or a node's id of the forward thread
  uint32_t callers_line = 0;

  bool is_python() const { return role >= Role::module && role <= Role::built_in; }
};

struct OuterFirst {
  std::tuple<Time, Time, Span::Role> operator()(const Span& span) const {
    return {span.start, -span.end, span.role};
  }
};

// What a file says of a collective, or of a send or receive. Any part may be missing.
struct CollectiveFacts {
  uint64_t bytes = 0;
  Text operation = 0;
  Text group = 0;
  Text members = 0;
  uint32_t ranks = 0;
  bool has_bytes_of_all = false;  // NCCL's message size is then one rank's share of them
  bool is_hccl = false;           // which lists no members, but names each group of a job differently

  // Zero if it depends on the size of the group, and that is unknown.
  uint64_t message_size(uint32_t group_size) const {
    return !has_bytes_of_all ? bytes : group_size != 0 ? bytes / group_size : 0;
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): the zero that it sees is the compiler's own
  auto operator<=>(const CollectiveFacts&) const = default;
};

// The time in which a thread launches one.
struct CollectiveCall {
  Time start = 0;
  Time end = 0;
  uint32_t thread = 0;
  CollectiveFacts facts;
};

// A command.
struct Work {
  Kind kind = Kind::kernel;
  Time start = kNoTime;  // if it has no valid times
  Time end = 0;
  uint64_t correlation = 0;  // it grows with each call; zero if unknown
  Shape shape;
  Text symbol = 0;
  uint32_t device = 0;
  uint32_t context = 0;
  uint32_t stream = 0;
  uint32_t graph = 0;
  uint32_t static_shared = 0;
  uint32_t registers = 0;
  CollectiveFacts collective;
  Memory from_memory = Memory::unknown;
  Memory to_memory = Memory::unknown;
  bool blocking = false;

  void set_grid(size_t axis, uint32_t blocks, uint32_t threads) {
    shape.block[axis] = threads;
    shape.global[axis] = uint64_t{blocks} * threads;
  }
};

// A call that records an event in a stream, or is a wait of a stream or of the host.
struct EventUse {
  enum class Type : uint8_t { record, stream_awaits_event, host_awaits_event, host_awaits_stream };

  uint64_t correlation = 0;
  uint64_t event = 0;
  uint32_t stream = 0;
  Type type = Type::record;
};

struct MemoryEvent {
  enum class Type : uint8_t { allocation, release, failure };

  Type type = Type::allocation;
  Memory kind = Memory::device;
  Time time = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  int64_t allocated = -1;  // these two are PyTorch's totals after it; negative if unknown
  int64_t reserved = -1;
  uint32_t thread = 0;  // zero if unknown
  uint32_t device = 0;
};

// A command of NCCL's. Some of what it is may be known only from the other ranks; see InferredGroups.
struct NcclKernel {
  Command command;
  Collective collective;
  uint64_t series = 0;        // zero if nothing is left to infer
  uint64_t bytes_of_all = 0;  // to be shared out when the size of its group is known
};

using Records = Spool<Span, Work, EventUse, MemoryEvent, CollectiveCall>;
using Events = Spool<Command, HostCall, Wait, Dependency, HostSample, NcclKernel, MemoryChange>;

}  // namespace clprof::input
