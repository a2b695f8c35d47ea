#pragma once

#include <unordered_map>
#include <utility>

#include "input/allocations.hpp"
#include "input/clprof/definitions.hpp"

namespace clprof::input {

// A log's records of memory, as changes on the run's axis.
class LogMemory {
 public:
  // A live log's records can come a round late, so its changes add up only to what is held now.
  enum class Order : uint8_t { by_time, in_rounds };

  LogMemory(LogDefinitions& definitions, Order order, Allocations::Show emit)
      : definitions_(definitions),
        order_(order),
        emit_(emit),
        allocations_(definitions.process(), std::move(emit)) {}

  void record(const log::Entry& entry);
  // Its times are on the run's axis.
  void host_call(const HostCall& call) {
    if (call.error != 0) note_failure(call);
  }
  // In rounds: no record that is still to come is older than those before the previous call.
  void end_round() { released_before_ = std::exchange(released_, {}); }
  void finish() { allocations_.finish(definitions_.process().end); }

 private:
  using Releases = std::map<std::pair<uint64_t, bool>, Time>;  // by handle, and whether it is a tensor's

  void take_step(const log::MemoryStepRecord& step);
  void allocate(Time time, const log::Entry& entry);
  void release(Time time, uint64_t handle, bool is_tensor);
  void note_failure(const HostCall& call);
  void follow_windows(Time time);

  LogDefinitions& definitions_;
  Order order_;
  Allocations::Show emit_;
  Allocations allocations_;
  size_t window_ = 0;
  std::unordered_map<const Device*, Time> latest_totals_;
  Releases released_, released_before_;
};

}  // namespace clprof::input
