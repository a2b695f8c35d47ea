#pragma once

#include "input/allocations.hpp"
#include "input/collectives/open_collectives.hpp"
#include "input/imported/call_join.hpp"
#include "input/imported/python_stack.hpp"
#include "input/open_ranges.hpp"

namespace clprof::input {

// Follows the host's threads through their spans, to find what each call was inside: ranges, Python
// functions, modules and operators. Its stacks are laid out as the shim's are.
class ThreadWalk {
 public:
  // An earlier file is walked only for the stacks of the calls that it captured into graphs.
  enum class Of : uint8_t { run, earlier_file };

  ThreadWalk(Assembly& assembly, CallJoin& join, OpenCollectives& collectives, Of of = Of::run)
      : of_(of),
        assembly_(assembly),
        join_(join),
        collectives_(collectives),
        frames_(assembly),
        ranges_(assembly.names()),
        allocations_(assembly.process(), [&](const MemoryChange& change) { assembly.emit(change); }) {}

  // In order of their starts, the outer first.
  void add(Span span);
  void add(const MemoryEvent& event);
  void add(CollectiveCall call);
  // Nothing was recorded between these times of the run's axis.
  void pause(Time from, Time until);
  void finish();

 private:
  struct Operation {
    Span span;
    uint64_t id = 0;
    const Frame* base = nullptr;  // of a backward node: the stack of its forward operator
    bool recomputes = false;      // it is in a checkpoint's second forward pass
  };
  struct Thread {
    uint32_t id = 0;
    PythonStack python;
    std::vector<Operation> operations;
    std::set<std::pair<Time, uint64_t>> range_ends;  // with their ids
    uint32_t works_for = 0;          // the thread that calls backward(), if this one is autograd's
    HostSample sample;               // that is still going on
    uint64_t first_node = 0;         // of its latest backward pass: the id of the first that ran an operator
    bool pass_builds_graph = false;  // as with create_graph=True
  };
  struct Forward {
    const Frame* stack = nullptr;
    Time start = 0;
  };

  Thread& thread(uint32_t id);
  void close_until(Thread& thread, Time start, Time end);
  void end_samples(Time end);
  void note_change(Thread& thread, Time time);
  void open_range(Thread& thread, const Span& span);
  void open_operation(Thread& thread, Span span);
  bool recomputes(Thread& thread, const Span& span);
  void find_forward(Thread& thread, Operation& node);
  const Frame* callers_stack(Thread& thread, Time now);
  const Frame* stack_below_operators(Thread& thread, Time now);
  void enter_operators(const Thread& thread, PlacedCall& call);
  void place(Thread& thread, const Span& span);

  Of of_;
  Assembly& assembly_;
  CallJoin& join_;
  OpenCollectives& collectives_;
  PythonFrames frames_;
  OpenRanges ranges_;
  Allocations allocations_;
  std::map<uint32_t, Thread> threads_;
  const std::string* step_ = nullptr;
  uint64_t last_id_ = 0;
  uint64_t last_forward_id_ = 0;  // of the latest operator of a forward pass
  Time resumed_ = 0;
  // Sequence numbers are each thread's own, and a node names its forward thread by an id that nothing else
  // has.
  Recent<std::array<uint64_t, 2>, Forward, WordsHash> forwards_{1 << 19};
  std::vector<uint32_t> forward_threads_;
  std::unordered_map<uint32_t, uint32_t> thread_of_forward_id_;
};

}  // namespace clprof::input
