#pragma once

#include <functional>
#include <optional>

#include "input/imported/recent.hpp"
#include "input/uses_model.hpp"

namespace clprof::input {

// A call that returns only when all queues of its context have finished.
bool drains_device(std::string_view call);
bool waits_for_context(const Site& site);
bool is_barrier(const Site& site);

// Turns what one process asked of its queues and events, in the order that it did, into edges between calls.
// A queue is named by any number of the input's choice.
class Waits {
 public:
  // No call has more edges than this, and no more of CUDA's events are remembered.
  static constexpr size_t kMostEdges = 1 << 16, kMostEvents = 1 << 16;

  // One end of an edge, as in model::Wait. `place` counts the launches of its queue.
  struct Work {
    uint64_t call = 0;
    const Queue* queue = nullptr;
    uint64_t place = 0;
  };
  using Awaited = std::vector<Work>;
  using Show = std::function<void(const Wait&)>;

  Waits(const Process& process, Show show) : process_(process), show_(std::move(show)) {}

  // From now on a CUDA event stands for all that a queue has been given, or for nothing.
  void record_event(uint64_t event, std::optional<uint64_t> queue);
  // The queue's next launch waits for the event.
  void await_event(uint64_t event, uint64_t queue);

  // These add the work that something stands for now.
  void add_event(uint64_t event, Awaited& to) const;
  void add_queue(uint64_t queue, Awaited& to) const;
  void add_context(Awaited& to) const;

  // A call that made a command, with its wait list.
  void launched(const HostCall& call, uint64_t queue, const Awaited& listed = {});
  void show(Wait::By by, const HostCall& call, const Awaited& awaited) const;

 private:
  struct QueueState {
    Work latest;
    Awaited events;        // that its next launch waits for
    uint64_t barrier = 0;  // the latest, if it is out of order
  };

  void show(Wait::By by, const HostCall& call, const Work& work) const;

  const Process& process_;
  Show show_;
  std::map<uint64_t, QueueState> queues_;
  Recent<uint64_t, Awaited> events_{kMostEvents};
};

}  // namespace clprof::input
