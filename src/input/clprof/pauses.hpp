#pragma once

#include <unordered_map>

#include "input/uses_model.hpp"
#include "model/intervals.hpp"

namespace clprof::input {

// The time in which a notebook's kernel waited for its user, and had no work on a device.
class Pauses {
 public:
  explicit Pauses(const Process& process);

  // Whether the process runs IPython. If not, nothing here need be called.
  bool are_possible() const { return are_possible_; }
  bool awaits_user(const HostSample& sample);

  void note_sample(const HostSample& sample);
  void note_work(Time from, Time until) { work_.add(from, until); }
  void leave_out_of(Process& process, Time first_call);

 private:
  // A shorter lull is part of the work around it.
  static constexpr Time kShortestPause = 20'000'000;

  bool are_possible_;
  std::unordered_map<const HostStack*, bool> waiting_stacks_;
  IntervalSet waits_, work_{kShortestPause};
};

}  // namespace clprof::input
