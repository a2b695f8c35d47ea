// What a thread sleeps on between two calls. No log has such waits, so they are inferred from its samples,
// and from what the process's other threads were doing at the same time.
#pragma once

#include <map>
#include <span>

#include "analysis/replay/labels.hpp"
#include "analysis/replay/tape.hpp"

namespace clprof::analysis {

// Work of another thread or process, which a thread may come to wait for.
struct Job {
  std::optional<Slot> slot;  // stands for its start
  Time start = 0;
  bool is_on_request = false;  // its worker was idle after the job before
};

// One stretch has few samples, so those between the same two calls are added up.
class Sleeps {
 public:
  struct Wait {
    double share = 0;  // of the stretch, from 0 to 1; zero if the thread slept too little to count
    double share_on_lock = 0;
    Waker waker = Waker::unknown;
    Job* job = nullptr;
    std::shared_ptr<Pace> pace;
    bool is_over = true;  // the end of a step or a range may cut it into pieces
  };

  void take_own(const model::HostSample& sample);
  // Takes a sample of any other thread.
  void take_helper(const model::HostSample& sample);
  // Call for each long stretch of host code, with the thread's own samples.
  Wait add(const model::Site* after, const model::Site* next, std::span<const model::HostSample> samples,
           Time from, Time until);
  void add_helpers_work(RunningTotals& totals, Time from, Time until) const;
  // Call for the time outside waits, piece by piece. If a helper that worked during the latest wait has
  // nothing to do here, it works on request, and its next job starts after this piece.
  bool is_helper_idle(const model::Site* site, Time from, Time until);
  bool has_working_helper() const { return !working_.empty(); }
  void forget_before(Time time);

  Job of_helper, of_loader;

 private:
  // How many helpers were working, on average.
  struct Load {
    double looks = 0;
    double work = 0;

    void operator+=(const Load& more) { looks += more.looks, work += more.work; }
    double mean() const { return looks > 0 ? work / looks : 0; }
  };
  struct Stretch {
    double all = 0, on_lock = 0, on_process = 0, on_queue = 0;
    Load load;
    Job job;  // if it is not a helper's
    std::shared_ptr<Pace> pace;
    uint64_t waits = 0;
    uint64_t hand_overs = 0;  // waits at whose end a helper ran
  };

  bool is_idle(const Load& load) const;
  Load load_in(Time from, Time until, auto&& on_helper) const;
  Load load_in(Time from, Time until) const;

  std::vector<model::HostSample> working_;
  std::vector<Time> looks_;  // at the thread itself
  std::map<std::pair<const model::Site*, const model::Site*>, Stretch> between_;
  std::map<const model::Site*, Load> outside_waits_;
  Load outside_all_waits_;
  double load_in_wait_ = 1;
};

}  // namespace clprof::analysis
