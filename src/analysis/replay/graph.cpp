#include "analysis/replay/graph.hpp"

#include "analysis/replay/edges/threads.hpp"
#include "analysis/sweeps/activity.hpp"

namespace clprof::analysis {
namespace {

using model::kNoTime;

// What the timeline knows of a process before it is played.
struct Extent {
  uint64_t commands = 0;
  bool communicates = false;
  Time first_start = kNoTime;
  Time first_kernel = kNoTime;
  Time last_end = 0;

  // Others, such as a launcher, only wait for these.
  bool is_in_graph() const { return commands != 0 || communicates; }
};

std::vector<Extent> extents_of(const model::Model& model, model::Timeline& timeline) {
  std::vector<Extent> extents(model.processes.size());
  for (const model::Site& site : model.sites) {
    const model::Timeline::Tally tally = timeline.tally_of(site);
    Extent& extent = extents[site.process->index];
    extent.commands += tally.commands;
    extent.communicates |= site.kind == model::Kind::communication && tally.returned_calls != 0;
    extent.first_start = std::min(extent.first_start, tally.first_start);
    if (computes(site)) extent.first_kernel = std::min(extent.first_kernel, tally.first_start);
    extent.last_end = std::max(extent.last_end, tally.last_end);
  }
  return extents;
}

Track::Stages stages_of(const model::Trace& trace, const Extent& extent, const Steps& steps) {
  // A block of a program has no start-up or wind-down of its own.
  if (trace.filter().by_launch) return {0, 0, kNoTime};
  const Time first = extent.first_kernel != kNoTime ? extent.first_kernel : extent.first_start;
  const Time steady = first < steps.steady.step_end || first == kNoTime ? steps.steady.from : first;
  const Time last_step = steps.rows.empty() ? 0 : steps.rows.back().start + steps.rows.back().wall;
  return {std::min(first, steady), steady,
          extent.commands == 0 ? kNoTime : std::max({extent.last_end, last_step, steady})};
}

// The host may be far ahead of the device, so a step's mark comes no later than the next step's first launch.
std::vector<Mark> marks_of(const Steps& steps, bool labels_steps, Graph& graph) {
  std::vector<Mark> marks;
  const auto add = [&](Time time, const StepRow* next) {
    time = std::max(next ? std::min(time, next->called) : time, marks.empty() ? 0 : marks.back().time);
    marks.push_back({time, graph.marks++, static_cast<uint32_t>(labels_steps && next ? next->first : 0)});
  };
  Time end = -1;
  for (const StepRow& row : steps.rows) {
    if (row.start != end) add(row.start, &row);
    end = row.start + row.wall;
    const StepRow* const next = &row != &steps.rows.back() ? &row + 1 : nullptr;
    add(next ? std::min(end, next->called) : end, next && next->start == end ? next : nullptr);
    graph.steps.push_back({graph.marks - 2, graph.marks - 1, row.steps(), row.wall});
  }
  return marks;
}

const model::Process& process_of(const auto& event) {
  if constexpr (requires { event.site; }) {
    return *event.site->process;
  } else if constexpr (requires { event.stack; }) {
    return *event.stack->process;
  } else {
    return *event.process;
  }
}

// A wait for another thread or process is on the tape twice: at its own length, and then as the end of a job.
void settle_sleeps(Graph& graph) {
  std::set<size_t> processes;
  for (uint32_t number = 1; number < graph.labels.size(); ++number) {
    if (graph.labels[number].sleep) processes.insert(graph.labels[number].process->index);
  }
  std::vector<Edge> edges;
  for (const size_t process : processes) {
    for (const Tape::Block& block : graph.tape.blocks(process)) {
      graph.tape.read(block, edges);
      for (size_t at = 0; at < edges.size(); ++at) {
        if (edges[at].op != Edge::join) continue;
        const Label& label = graph.labels[edges[at].label];
        if (!label.sleep) continue;
        if (!label.sleep->ends_with_job()) {
          edges[at] = {.to = edges[at].to};
        } else if (at != 0) {
          Time& length = edges[at - 1].length;
          length -= static_cast<Time>(static_cast<double>(length) * label.share_asleep());
        }
      }
      graph.tape.rewrite(block, edges);
    }
  }
}

class Builder {
 public:
  Builder(const model::Trace& trace, model::Timeline& timeline, const Steps& steps,
          const GraphOptions& options, Graph& graph)
      : trace_(trace),
        steps_(steps),
        options_(options),
        graph_(graph),
        extents_(extents_of(trace.model(), timeline)),
        threads_(extents_.size()),
        usual_(extents_.size()) {
    for (const model::Process& process : trace.model().processes) {
      if (extents_[process.index].is_in_graph()) processes_.push_back(&process);
    }
  }

  const std::vector<const model::Process*>& processes() const { return processes_; }

  void take(const auto& event) {
    const model::Process& process = process_of(event);
    if (!threads_[process.index] && !begin(process)) return;
    threads_[process.index]->take(event);
  }

  void finish() {
    finish_group();
    for (uint32_t number = 1; number < graph_.labels.size(); ++number) {
      Label& label = graph_.labels[number];
      label.usual = usual_[label.process->index].of(label);
    }
    graph_.labels.settle();
    graph_.recorded = recorded_.length();
    graph_.after_end = recorded_.length_within(end_, kNoTime);
  }

 private:
  bool begin(const model::Process& process) {
    const Extent& extent = extents_[process.index];
    if (!extent.is_in_graph()) return false;
    if (!group_.empty() && group_[0]->group != process.group) finish_group();
    group_.push_back(&process);
    // A replay keeps this many commands of each process. CUPTI's ids leave gaps, so there is room to spare.
    const size_t reach = std::min<size_t>(std::max<size_t>((1 << 18) / processes_.size(), 256),
                                          std::min<size_t>(32 * extent.commands + 1, UINT16_MAX));
    threads_[process.index] = std::make_unique<Threads>(
        Track(graph_, process, recorded_, stages_of(trace_, extent, steps_)), options_, reach,
        &process == steps_.process ? marks_of(steps_, options_.labels_steps, graph_) : std::vector<Mark>());
    return true;
  }

  void finish_group() {
    for (const model::Process* process : std::exchange(group_, {})) {
      const std::unique_ptr<Threads> threads = std::move(threads_[process->index]);
      if (const Time end = threads->finish(); end >= end_) {
        end_ = end;
        graph_.last_process = process->index;
      }
      usual_[process->index] = threads->usual();
    }
  }

  const model::Trace& trace_;
  const Steps& steps_;
  const GraphOptions& options_;
  Graph& graph_;
  model::IntervalSet recorded_ = trace_.recorded();
  std::vector<Extent> extents_;
  std::vector<const model::Process*> processes_;  // in the graph
  std::vector<const model::Process*> group_;      // that is being played
  std::vector<std::unique_ptr<Threads>> threads_;
  std::vector<Track::Usual> usual_;
  Time end_ = 0;
};

}  // namespace

Graph build_graph(const model::Trace& trace, model::Timeline& timeline, const Steps& steps, Links& links,
                  const GraphOptions& options) {
  Graph graph(trace.model().processes.size());
  if (trace.wall_time() == 0 || trace.model().processes.size() > UINT16_MAX) {
    graph.lack = trace.wall_time() == 0 ? "nothing was recorded" : "it has over 65,000 processes";
    return graph;
  }
  graph.median_step = steps.median;
  Builder builder(trace, timeline, steps, options, graph);
  links.chain(builder.processes());
  const auto take_link = [&](const Link& link) { builder.take(link); };
  timeline.play<Graph::kStreams & ~(model::kMessages | model::kMeetings)>(
      "Replaying", [&](const auto& event) {
        model::Position position = model::kByGroup(event);
        position.tie = 0;
        links.drain_before(position, take_link);
        builder.take(event);
      });
  links.drain_before({SIZE_MAX}, take_link);
  builder.finish();
  settle_sleeps(graph);
  return graph;
}

}  // namespace clprof::analysis
