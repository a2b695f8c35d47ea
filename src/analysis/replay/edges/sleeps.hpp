// What a thread sleeps on between two calls. No log has such waits, but the samples show their functions.
#pragma once

#include <map>
#include <span>

#include "model/events.hpp"

namespace clprof::analysis {

// Whether the thread is held by a queue that another thread or process fills or empties.
bool waits_on_queue(const model::HostStack& stack, model::ThreadState state);

// One stretch has few samples, so those between the same two calls are added up.
class Sleeps {
 public:
  // Each is a part of the time, from 0 to 1.
  struct Shares {
    double on_queue = 0;
    double on_signal = 0;  // such as a condition variable
  };

  Shares add(const model::Site* after, const model::Site* next, std::span<const model::HostSample> samples,
             model::Time from, model::Time until);

 private:
  struct Times : Shares {
    double all = 0;
  };

  std::map<std::pair<const model::Site*, const model::Site*>, Times> between_;
};

}  // namespace clprof::analysis
