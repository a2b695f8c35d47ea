// Time that a change to the program might win back. No nanosecond is claimed by two rules.
#pragma once

#include <map>

#include "analysis/places.hpp"

namespace clprof::analysis {

using trace::Time;

enum class Rule : uint8_t {
  host_work,
  slow_start,
  launch_bound,
  sync_in_loop,
  small_copies,
  pageable_copies,
  build_in_loop,
  allocation_in_loop,
  small_work_groups,
  no_overlap,
  no_tensor_cores,
  unbalanced_rank,
};

// Below this size, a copy's time is mostly its fixed cost.
inline constexpr uint64_t kSmallCopy = 64 << 10;

// One rule's claim on one line.
struct Loss {
  Time time = 0;
  uint64_t count = 0;
  Time inside = 0;  // the time in the calls or commands themselves
  uint64_t bytes = 0;
  const trace::Site* site = nullptr;  // of the largest single claim, as are the next three
  const trace::Site* wait = nullptr;
  uint32_t groups = 0;  // zero if the driver chose their size
  uint32_t group_size = 0;
  Time largest = -1;

  void add(const Loss& claim);
};

// One device's losses.
class Losses {
 public:
  struct Key {
    Rule rule;
    const Place* place;
    const Place* after;

    bool operator<(const Key& other) const { return order() < other.order(); }
    std::tuple<Rule, size_t, size_t> order() const { return {rule, place->index, after ? after->index : 0}; }
  };

  explicit Losses(Places& places) : places_(places) {}

  void claim(Rule rule, const Loss& loss, const trace::Site* after = nullptr);
  const std::map<Key, Loss>& all() const { return all_; }

  // In the steady state, of the large copies between host and device: their time, and how much of it no
  // kernel shared.
  Time copy_time = 0;
  Time lone_copy_time = 0;

 private:
  Places& places_;
  std::map<Key, Loss> all_;
};

// How many work-items the device runs in lockstep, at the least.
uint32_t lanes_of(const trace::Device& device);
// The share of the device that a kernel of this shape can occupy: 1 if that is all, or is not known.
double occupancy(const trace::Command& kernel);

}  // namespace clprof::analysis
