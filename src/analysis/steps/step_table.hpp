// The times of steps, once it is known where each begins.
#pragma once

#include <memory>

#include "analysis/distribution.hpp"
#include "analysis/loops/loop_meter.hpp"
#include "analysis/series.hpp"
#include "analysis/sweeps/calendar.hpp"
#include "model/timeline.hpp"

namespace clprof::analysis {

// Here it may also stand for a range, a build or a wait.
using model::Launch;
using model::Time;

// The timed commands of a step.
struct StepWork {
  uint64_t calls = 0;
  uint64_t bytes = 0;
  Time total = 0;
  Time min = model::kNoTime;
  Time max = 0;

  void add(const StepWork& other);
  Time mean() const { return total / std::max<Time>(static_cast<Time>(calls), 1); }
};

enum class StepMark : uint64_t { none, warm_up, outlier };
std::string_view to_string(StepMark mark);

// One step, or several in a row. A step ends with its last command, and lasts from the end of the one before.
struct StepRow {
  uint64_t first = 0;  // counted from 1
  uint64_t last = 0;
  Time start = 0;
  Time wall = 0;
  Time longest = 0;
  uint64_t launches = 0;
  StepWork work;
  Time median = -1;  // of its commands; negative if not known
  Time p99 = -1;
  StepMark mark = StepMark::none;
  Time called = 0;  // when the host made its first launch, which may be well before `start`
  uint64_t kind = 0;

  uint64_t steps() const { return last - first + 1; }
  // "step 3", "steps 4-7" or "(no step)".
  std::string title() const;
};

// Past so many, all further kinds are one.
inline constexpr uint32_t kMostStepKinds = 64;

// Of the steps after warm-up.
struct StepKind {
  uint32_t number = 0;
  uint64_t count = 0;
  Time wall = 0;
  std::string difference;  // from the most common kind, as "with solver.py:12"

  Time mean() const { return wall / static_cast<Time>(count); }
};

struct Steps {
  std::string basis;  // how they were found, or why none were
  const model::Process* process = nullptr;
  bool inferred = false;
  bool on_host_clock = false;  // steps end with their last launch, as the log is sampled
  uint64_t count = 0;
  uint64_t warm_up = 0;
  uint64_t outliers = 0;
  Time median = 0;
  // Of the steps after warm-up.
  Time steady_wall = 0;
  Series steady_walls;
  SteadyStart steady;
  // When they began and ended. Of a long run, only the first so many.
  std::vector<std::pair<Time, Time>> first_steady;
  Launch last_launch;  // that is in a step; it has no site if there is none
  std::vector<StepRow> rows;
  std::vector<StepRow> slowest;  // single steps, of the outliers
  StepWork outside;
  uint64_t launches_outside = 0;
  std::vector<StepKind> kinds;  // the most common first; none unless a second one recurs
  std::vector<LoopRow> loops;
  std::shared_ptr<ContextTree> contexts;  // that those point into
};

// Receives launches in order, and is told where steps begin.
class StepTable {
 public:
  // A step runs from the end of the one before, or from `earliest` if that is later.
  void begin(Time earliest);
  // The first step runs from its launch, or from the builds that its line made for that.
  void begin_at(const Launch& launch);
  void add_build(const Launch& build);
  // The step lasts at least until then.
  void extend(Time until) { step_.end = std::max(step_.end, until); }
  void add(const Launch& launch);
  void set_kind(uint32_t kind) { kind_ = kind; }
  // What follows is in no step, until `go_on` or the next step.
  void suspend() { is_suspended_ = true; }
  void go_on() { is_suspended_ = !is_open_; }
  // If this step is the last, what exceeds the length of the one before comes after the loop.
  void suspend_past_usual_length() {
    is_suspended_ |= last_launches_ != 0 && step_.launches >= last_launches_;
  }
  // What was suspended belongs to the step after all.
  void resume();
  // The step that is open turned out not to be one.
  void abandon();

  uint64_t launches_in_step() const { return step_.launches; }
  bool has_begun() const { return is_open_ || rows_.size() != 0; }

  // Call once.
  Steps finish(size_t most_rows);

 private:
  struct Tally {
    uint64_t launches = 0;
    Time first_call = model::kNoTime;
    Time first_start = model::kNoTime;
    Time end = 0;
    Launch last_launch;
    StepWork work;
    Distribution durations;

    void take(Tally& other);
    void clear();
  };
  struct Key {
    uint64_t operator()(const StepRow& row) const { return row.first; }
  };

  void close();
  void add_row();
  void set_aside(Tally& tally);

  std::vector<Launch> builds_;  // before the first step
  Tally step_;
  Tally aside_;
  bool is_open_ = false;
  bool is_suspended_ = true;
  Time earliest_ = 0;
  Time last_end_ = 0;
  Time last_end_aside_ = 0;
  uint64_t last_launches_ = 0;
  uint32_t kind_ = 0;
  std::array<StepKind, kMostStepKinds + 1> kinds_;  // with warm-up
  Steps steps_;
  Distribution walls_;
  // They can be judged only once the median is known, and may be too many to hold.
  ExternalSorter<StepRow, Key> rows_{8 << 20};
};

}  // namespace clprof::analysis
