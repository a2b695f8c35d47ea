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

// A line of the user's, and the call below it, with its estimated part of some measured time.
struct Running {
  const Place* place = nullptr;  // null with no Python stack, or if the thread was held
  std::string function;
  std::string call;
  std::string ranges;  // only where there is no line
  model::ThreadState state{};
  Time time = 0;
  std::optional<uint64_t> samples;  // none if the time is measured

  // "in numpy.load, from read_frame at solver.py:12"
  std::string where() const;
  // The same, with its time before it and its state after it.
  std::string describe() const;
};

// What samples found the host running during some time.
class RunningTotals {
 public:
  void add(const Seen& seen);
  void add(const RunningTotals& more);
  // Shares `whole` out as the samples fell. The largest line is first, and time that is no line's comes last.
  std::vector<Running> split(Time whole, Places& places, size_t most = 10) const;

 private:
  struct Key {
    const std::string* file;
    const std::string* function;
    const std::string* call_or_ranges;
    uint32_t line_or_state;

    // NOLINTNEXTLINE(modernize-use-nullptr): the zero that it sees is the compiler's own
    auto operator<=>(const Key&) const = default;
  };
  struct Total {
    Seen first;
    StateTimes states;
    double looks = 0;
  };
  void add(const Key& key, const Total& total);

  std::map<Key, Total> totals_;
  Time weight_ = 0;
};

}  // namespace clprof::analysis
