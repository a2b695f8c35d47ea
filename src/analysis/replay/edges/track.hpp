// Writes one process's edges. Its threads and its queues share this.
#pragma once

#include "analysis/replay/graph.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

// The mean of the lags that are short enough to be the driver's own.
class UsualLag {
 public:
  explicit UsualLag(Time guess) : mean_(guess) {}

  void add(Time lag) {
    if (lag < 0 || lag >= kLongStretch) return;
    total_ += lag;
    // A division for each lag would cost more than all else that is done with it.
    if (++count_ < 64 || count_ % 64 == 0) mean_ = total_ / count_;
  }
  Time mean() const { return mean_; }

 private:
  Time mean_;
  Time total_ = 0;
  Time count_ = 0;
};

class Track {
 public:
  // Two clocks may disagree by so much. An edge that goes further back contradicts the recording, and the
  // replay then comes out too long.
  static constexpr Time kClockError = 100'000;

  // The guesses are a GPU's, and stand only where the run has no such lag to measure.
  struct Usual {
    UsualLag latency{10'000};
    UsualLag gap{1'500};
    UsualLag wake{5'000};
    UsualLag launch{4'000};  // a call that does not wait
    UsualLag wait{2'000};    // a wait that finds its work done

    Time of(const Label& label) const;
  };
  // When start-up, the steady state and wind-down begin.
  using Stages = std::array<Time, 3>;

  Track(Graph& graph, const model::Process& process, const model::IntervalSet& recorded, Stages stages);

  const model::Process& process() const { return process_; }
  Graph& graph() { return graph_; }
  Time begin() const { return begin_; }
  Time within_run(Time time) const { return std::clamp(time, begin_, end_); }
  // Leaves out the time in which nothing was recorded. It is negative if the two are the wrong way round.
  Time length(Time from, Time until) const {
    return has_holes_ && from < until ? recorded_.length_within(from, until) : until - from;
  }
  Stage stage_at(Time time) const {
    return static_cast<Stage>((time >= stages_[0]) + (time >= stages_[1]) + (time >= stages_[2]));
  }
  Time next_stage_after(Time time) const {
    const auto stage = static_cast<size_t>(stage_at(time));
    return stage < stages_.size() ? stages_[stage] : model::kNoTime;
  }

  Slot new_slot();
  void add(const Edge& edge) { graph_.tape.add(process_.index, edge, now); }
  // Adds an edge that has a label, and returns that label. `key` needs no process or step.
  Label& add(Edge edge, LabelKey key) {
    key.process = &process_;
    key.step = step;
    edge.length = edge.length < -kClockError ? 0 : edge.length;
    edge.label = graph_.labels.number_of(key);
    edge.is_critical = edge.binds || edge.op <= Edge::copy;
    add(edge);
    Label& label = graph_.labels[edge.label];
    ++label.count;
    label.latest = now;
    label.time = saturating_add(label.time, edge.binds ? edge.length : 0);
    return label;
  }
  // An edge that only puts two events in order.
  void order(Slot from, Slot to, Time length = 0, bool binds = false) {
    add({.length = length, .op = Edge::join, .is_critical = binds, .from = from, .to = to});
  }
  void post(const Link& link, Slot from, Time early = 0);
  void receive(const Link& link, Slot to, bool binds);

  Usual usual;
  Time now = 0;       // of the latest event
  uint32_t step = 0;  // if steps are labelled

 private:
  Graph& graph_;
  const model::Process& process_;
  const model::IntervalSet& recorded_;
  bool has_holes_;
  Time begin_;
  Time end_;
  Stages stages_;
};

}  // namespace clprof::analysis
