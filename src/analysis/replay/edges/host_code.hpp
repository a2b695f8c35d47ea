// The time that a thread spends between its calls, as edges.
#pragma once

#include "analysis/replay/edges/queues.hpp"
#include "analysis/replay/edges/sleeps.hpp"

namespace clprof::analysis {

// A thread, together with the one that runs its backward passes.
struct Strand {
  struct Range {
    Time start = 0;
    Time end = 0;
    const std::string* path = nullptr;
    const model::Site* loader = nullptr;  // if it is in a DataLoader
  };
  uint32_t thread = 0;
  Slot slot = 0;
  Time now = 0;                            // in the recording, the time that its slot stands for
  const model::Site* after = nullptr;      // its latest call
  Time in_launch_until = 0;                // if that was a launch which did not wait
  std::vector<model::HostSample> samples;  // since `now`
  RunningTotals earlier_samples;           // if there were too many of those to keep
  Sleeps sleeps;
  Time watched_until = 0;
  Time loaded_at = 0;         // when it last had a batch from a DataLoader's workers
  std::vector<Range> ranges;  // that are followed and have not ended, by start
};

// A time at which the replay reports how far the process has come.
struct Mark {
  Time time = 0;
  uint32_t number = 0;
  uint32_t next_step = 0;
};

class HostCode {
 public:
  // The marks are in order.
  HostCode(Track& track, Queues& queues, std::vector<Mark> marks)
      : track_(track), queues_(queues), marks_(std::move(marks)) {}

  static void take(Strand& strand, const model::HostSample& sample);
  void follow_range(Strand& strand, const model::HostCall& range);
  // Whether the samples found the thread mostly asleep from its latest call until then. None if there are
  // none.
  static std::optional<bool> was_asleep(const Strand& strand, Time until);

  // Adds the strand's own code up to a call, or with no site up to any time.
  void advance(Strand& strand, Time until, const model::Site* next);
  // Moves it on with no edge, over time that others account for.
  static void skip(Strand& strand, Time until);

 private:
  Time next_mark() const { return next_ < marks_.size() ? marks_[next_].time : model::kNoTime; }
  void add_marks(const Strand& strand);
  bool await_callback(Strand& strand, Time until, const Sleeps::Wait& wait);
  void watch_helpers(Strand& strand);
  void start_job(const Strand& strand, Job& job, bool is_on_request);
  Label& add_wait(Strand& strand, Time from, const LabelKey& key, const Sleeps::Wait& wait);
  void add_piece(Strand& strand, Time until, const LabelKey& key, Sleeps::Wait wait);

  Track& track_;
  Queues& queues_;
  std::vector<Mark> marks_;
  size_t next_ = 0;
  std::map<std::pair<const std::string*, const std::string*>, const std::string*> paths_;
};

}  // namespace clprof::analysis
