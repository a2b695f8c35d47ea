// Which of its lines the host was running, by its samples.
#pragma once

#include <array>

#include "analysis/places.hpp"
#include "model/events.hpp"

namespace clprof::analysis {

using model::Time;

// The time that samples stand for, by the state in which they found their thread.
struct StateTimes {
  std::array<Time, model::kThreadStates> times{};

  void add(model::ThreadState state, Time time);
  void add(const StateTimes& more);
  Time total() const;
  model::ThreadState most_common() const;
};

// Half the width of the 95% interval of a time that so many samples stand for.
Time sampling_error(Time time, uint64_t samples);

// A sample's share in some interval.
struct Seen {
  const model::HostStack* stack = nullptr;
  const std::string* ranges = nullptr;
  model::ThreadState state{};
  Time weight = 0;
  double looks = 0;
};

// A thread that sleeps while another runs its backward pass is seen as running, since that is its work.
Seen seen_in(const model::HostSample& sample, Time from, Time until);

// Some of the time of a call: one of the functions or lines inside it.
struct Leaf {
  std::string name;  // "deflate", or "numpy.load at solver.py:12"
  Time time = 0;
  std::optional<uint64_t> samples;  // none if the time is measured

  // "~1.2 s in deflate"
  std::string describe() const;
};

// Keeps the few that are a good part of `whole` and have samples enough, the largest first.
void keep_largest(std::vector<Leaf>& leaves, Time whole);
// "of which ~1.2 s in deflate, ~300 ms in crc32", or empty.
std::string describe_leaves(const std::vector<Leaf>& leaves);

// A line of the user's, and the call below it, with its estimated part of some measured time.
struct Running {
  const model::Process* process = nullptr;
  const Place* place = nullptr;  // null with no line, or if the thread was held
  std::string function;
  std::string call;
  std::string ranges;  // only where there is no stack
  model::ThreadState state{};
  Time time = 0;
  std::optional<uint64_t> samples;  // none if the time is measured
  bool is_awaiting = false;
  bool is_backward = false;
  std::vector<Leaf> leaves;

  bool has_stack() const { return !function.empty() || !call.empty(); }
  // "in numpy.load, called in read_frame at solver.py:12"
  std::string where() const;
  // The same, with its time before it and its state after it.
  std::string describe() const;
};

// What samples found the host running during some time.
class RunningTotals {
 public:
  void add(const Seen& seen);
  void add(const RunningTotals& more);
  // The time that the samples stand for.
  Time weight() const { return weight_; }
  double looks() const {
    double all = 0;
    for (const auto& [key, total] : totals_) all += total.looks;
    return all;
  }
  // The part of that time in which `matches(seen)` held, from 0 to 1.
  double share(auto&& matches) const {
    double part = 0;
    for (const auto& [key, total] : totals_)
      part += matches(total.first) ? static_cast<double>(total.states.total()) : 0;
    return weight_ > 0 ? std::min(part / static_cast<double>(weight_), 1.0) : 0;
  }
  // Shares `whole` out as the samples fell. All that is under one of the user's calls is one piece, unless
  // one part of it says more. The largest piece is first, and time that is no line's comes last.
  std::vector<Running> split(Time whole, Places& places, size_t most = 10) const;

  struct Total {
    Seen first;
    StateTimes states;
    double looks = 0;
    bool has_leaf = true;  // false if its samples' leaves may differ
  };

 private:
  // Not the last own frame itself, since native code has one for each instruction of a line.
  struct Key {
    const model::Frame* caller;
    const std::string* file;
    const std::string* function;
    const std::string* call_or_ranges;
    uint32_t line_or_state;
    const std::string* leaf;

    // NOLINTNEXTLINE(modernize-use-nullptr): the zero that it sees is the compiler's own
    auto operator<=>(const Key&) const = default;
  };
  void add(Key key, Total total);

  std::map<Key, Total> totals_;
  Time weight_ = 0;
};

}  // namespace clprof::analysis
