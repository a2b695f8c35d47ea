// What the sweeps find. They only say what each interval was; the ledger and the rules make something of
// that.
#pragma once

#include "analysis/host/running.hpp"
#include "analysis/sweeps/calendar.hpp"
#include "analysis/sweeps/cause.hpp"
#include "analysis/sweeps/occupancy.hpp"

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
  uint64_t bytes = 0;  // of a transfer
  Seen seen;           // of the host's own code
};

// A command, as it starts.
struct Work {
  const model::Site* site = nullptr;
  Time start = 0;
  Time duration = 0;
  uint64_t bytes = 0;
  Occupancy occupancy;
  bool is_alone = true;  // no earlier kernel is still running
};

// Time in one kind of call, and one of those calls.
struct TimeIn {
  const model::Site* site = nullptr;
  Time time = 0;
};

// The idle time before a command as a whole, once all of its intervals have been shown.
struct Gap {
  struct Neighbour {
    const model::Site* site = nullptr;
    uint64_t bytes = 0;
  };

  Time from = 0;
  Neighbour before;  // no site at the start of the run
  Neighbour next;    // no site at its end
  Time latency = 0;
  Time host = 0;          // outside the API
  TimeIn longest_host;    // between two calls; the site is the first of those
  RunningTotals running;  // in that time
  TimeIn loading;         // the part of it in PyTorch's DataLoader
  TimeIn build;
  uint64_t builds_on_line = 0;  // in the whole run, on the line of that build
  TimeIn allocation;
  TimeIn wait;
  bool wait_drained_device = false;  // it was under way when the device ran out of work

  bool is_mostly_loading() const { return loading.time > host / 2; }
  // A wait, and not the host's own code, is why the next command came late.
  bool follows_wait() const { return wait_drained_device || wait.time > host; }
};

// Is shown one device's time.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void interval(const Interval& interval) = 0;
  virtual void work(const Work&) {}
  virtual void gap(const Gap&) {}
};

}  // namespace clprof::analysis
