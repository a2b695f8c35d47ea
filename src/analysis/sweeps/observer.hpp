// What the sweeps find. They only say what each interval was, and the ledger adds those up.
#pragma once

#include "analysis/host/running.hpp"
#include "analysis/sweeps/calendar.hpp"
#include "analysis/sweeps/cause.hpp"

namespace clprof::analysis {

// Why an interval went by. Any site may be null.
struct Reason {
  Cause cause = Cause::unknown;
  const model::Site* site = nullptr;   // what ran, was under way, waited, or was launched late
  const model::Site* after = nullptr;  // the last thing before an idle interval, or what was waited for
  const model::Site* next = nullptr;   // the launch that a call under way held up
  bool is_before_first_call = false;
};

// A piece of a device's time. The intervals of a device never overlap, and together they cover the run.
struct Interval {
  Time from = 0;
  Time until = 0;
  Reason reason;
  Time began = 0;      // the start of its command, or of its gap
  bool is_new = true;  // false if it goes on with the command or call of an earlier interval
  Seen seen;           // of the host's own code
};

// Is shown one device's time.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void interval(const Interval& interval) = 0;
};

}  // namespace clprof::analysis
