#include "analysis/replay/replay.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <unordered_map>

#include "support/units.hpp"

namespace clprof::analysis {
namespace {

// Each edit of a pass has a lane. Doubles hold whole nanoseconds for 104 days, and every processor has their
// maximum as a vector instruction.
constexpr size_t kLanes = 8;
using Lanes = std::array<double, kLanes>;
constexpr double kNever = -1e300;

Lanes all_lanes(double value) {
  Lanes lanes;
  lanes.fill(value);
  return lanes;
}

// Of all the steps that the rows stand for, taking those of a row to be alike.
double median_of_rows(const Graph& graph, auto&& length_of) {
  std::vector<std::pair<double, uint64_t>> lengths;
  uint64_t count = 0;
  for (const Graph::Steps& steps : graph.steps) {
    lengths.emplace_back(length_of(steps) / static_cast<double>(steps.count), steps.count);
    count += steps.count;
  }
  std::ranges::sort(lengths);
  const auto at = [&](uint64_t place) {
    auto each = lengths.begin();
    for (; place >= each->second; ++each) place -= each->second;
    return each->first;
  };
  return count == 0 ? 0 : (at((count - 1) / 2) + at(count / 2)) / 2;
}

Time rounded(double time) { return std::llround(std::clamp<double>(time, 0, model::kLongestRun)); }

class Pass {
 public:
  Pass(Graph& graph, std::span<const Edit* const> edits, bool traces);

  void run();
  Outcome outcome(size_t lane) const;

 private:
  struct Row {
    Lanes scale = all_lanes(1);
    Lanes offset{};
  };
  struct PerLabel {
    uint32_t row = 0;  // zero if no edit changes it
    float usual = 0;
    uint64_t until_last = 0;  // of its edges, to the last wait of its site; zero if that does not matter
  };
  struct Process {
    std::vector<Lanes> slots;
    std::vector<Lanes> ends;  // of its latest commands
    uint64_t commands = 0;
    std::vector<Edge> edges;
    size_t block = 0;
    size_t at = 0;
    bool is_released = false;  // from a port that will never be complete
  };
  struct Port {
    Lanes time = all_lanes(kNever);
    uint32_t parts = 0;
    uint32_t posted = 0;
    uint32_t received = 0;
    Slot last = 0;
    std::vector<size_t> waiting;
  };
  using Turn = std::pair<Time, size_t>;

  Turn turn_of(size_t process) const {
    return {graph_.tape.blocks(process)[processes_[process].block].reached, process};
  }
  void find_last_waits(const Edit& edit);
  Lanes length_of(const Edge& edge);
  void take_later(Lanes& to, const Lanes& from, const Lanes& length, Edge& edge) const;
  void post(size_t process, const Edge& edge);
  bool receive(size_t process, Edge& edge);
  void mark(size_t process, const Edge& edge);
  void play_block(size_t process);

  Graph& graph_;
  bool traces_;
  Lanes usual_lags_ = all_lanes(1);
  Lanes cuts_last_ = all_lanes(1);  // one or zero
  std::vector<PerLabel> labels_;
  std::vector<Row> rows_{1};
  std::vector<Process> processes_;
  std::unordered_map<uint32_t, Port> ports_;
  std::vector<Lanes> marks_;
  // The process that is furthest behind goes first, so that few posts are waiting to be received.
  std::set<Turn> ready_, blocked_;
};

Pass::Pass(Graph& graph, std::span<const Edit* const> edits, bool traces)
    : graph_(graph),
      traces_(traces),
      labels_(graph.labels.size()),
      processes_(graph.tape.processes()),
      marks_(graph.marks) {
  for (uint32_t number = 0; number < graph.labels.size(); ++number)
    labels_[number].usual = static_cast<float>(graph.labels[number].usual);
  // Labels that are changed alike share a row.
  for (size_t lane = 0; lane < edits.size(); ++lane) {
    usual_lags_[lane] = edits[lane]->usual_lags;
    cuts_last_[lane] = !edits[lane]->keeps_last_waits;
    if (edits[lane]->keeps_last_waits) find_last_waits(*edits[lane]);
    std::map<std::pair<uint32_t, double>, uint32_t> changed_rows;
    for (const auto& [label, scale] : edits[lane]->changes) {
      uint32_t& row = labels_[label].row;
      const auto [entry, is_new] = changed_rows.try_emplace({row, scale}, rows_.size());
      if (is_new) {
        Row changed = rows_[row];
        (scale == Edit::kCut ? changed.offset[lane] : changed.scale[lane]) =
            scale == Edit::kCut ? kNever : scale;
        rows_.push_back(changed);
      }
      row = entry->second;
    }
  }
  for (size_t process = 0; process < processes_.size(); ++process) {
    if (!graph.tape.blocks(process).empty()) ready_.insert(turn_of(process));
  }
}

void Pass::find_last_waits(const Edit& edit) {
  std::unordered_map<const model::Site*, uint32_t> last;
  for (const auto& [number, scale] : edit.changes) {
    if (scale != Edit::kCut) continue;
    uint32_t& known = last.try_emplace(graph_.labels[number].site, number).first->second;
    if (graph_.labels[number].latest > graph_.labels[known].latest) known = number;
  }
  for (const auto& [site, number] : last) labels_[number].until_last = graph_.labels[number].count;
}

inline Lanes Pass::length_of(const Edge& edge) {
  auto& [number, usual, until_last] = labels_[edge.label];
  Lanes length = all_lanes(static_cast<double>(edge.length));
  if (!edge.binds) {
    for (size_t i = 0; i < kLanes; ++i) length[i] = std::min(length[i], usual * usual_lags_[i]);
  }
  if (number != 0) {
    const Row& row = rows_[number];
    const bool is_last = until_last != 0 && --until_last == 0;
    for (size_t i = 0; i < kLanes; ++i)
      length[i] = length[i] * row.scale[i] + (is_last ? row.offset[i] * cuts_last_[i] : row.offset[i]);
  }
  return length;
}

inline void Pass::take_later(Lanes& to, const Lanes& from, const Lanes& length, Edge& edge) const {
  if (traces_ && from[0] + length[0] != to[0]) edge.is_critical = from[0] + length[0] > to[0];
  Lanes later;
  for (size_t i = 0; i < kLanes; ++i) later[i] = std::max(to[i], from[i] + length[i]);
  to = later;
}

void Pass::post(size_t process, const Edge& edge) {
  Port& port = ports_[edge.label];
  const Lanes& from = processes_[process].slots[edge.from];
  const auto length = static_cast<double>(edge.length);
  if (from[0] + length > port.time[0]) port.last = process;
  for (size_t i = 0; i < kLanes; ++i) port.time[i] = std::max(port.time[i], from[i] + length);
  port.parts = edge.to;
  if (++port.posted != port.parts) return;
  for (const size_t each : std::exchange(port.waiting, {})) {
    if (blocked_.erase(turn_of(each)) != 0) ready_.insert(turn_of(each));
  }
}

// Returns false if it must wait for another process.
bool Pass::receive(size_t process, Edge& edge) {
  Port& port = ports_[edge.label];
  if (!std::exchange(processes_[process].is_released, false) &&
      (port.posted == 0 || port.posted < port.parts)) {
    port.waiting.push_back(process);
    return false;
  }
  take_later(processes_[process].slots[edge.to], port.time, all_lanes(static_cast<double>(edge.length)),
             edge);
  edge.from = port.last;
  if (++port.received == port.parts) ports_.erase(edge.label);
  return true;
}

void Pass::mark(size_t process, const Edge& edge) {
  Lanes& mark = marks_[edge.label];
  const Lanes& from = processes_[process].slots[edge.from];
  if (traces_ && edge.label == Graph::kEndMark && from[0] >= mark[0]) graph_.last_process = process;
  for (size_t i = 0; i < kLanes; ++i) mark[i] = std::max(mark[i], from[i] + static_cast<double>(edge.length));
}

void Pass::play_block(size_t index) {
  Process& process = processes_[index];
  const std::span blocks = graph_.tape.blocks(index);
  if (process.slots.empty()) {
    process.slots.resize(graph_.needs[index].slots);
    process.ends.resize(std::bit_ceil(graph_.needs[index].commands));
  }
  if (process.edges.empty()) graph_.tape.read(blocks[process.block], process.edges);
  Lanes *const slots = process.slots.data(), *const ends = process.ends.data();
  const size_t mask = process.ends.size() - 1;
  for (Edge& edge : std::span(process.edges).subspan(process.at)) {
    switch (edge.op) {
      case Edge::extend:
      case Edge::run: {
        Lanes end = length_of(edge);
        for (size_t i = 0; i < kLanes; ++i) end[i] += slots[edge.to][i];
        slots[edge.to] = end;
        if (edge.op == Edge::run) ends[++process.commands & mask] = end;
        break;
      }
      case Edge::copy: slots[edge.to] = slots[edge.from]; break;
      case Edge::join: take_later(slots[edge.to], slots[edge.from], length_of(edge), edge); break;
      case Edge::await:
        take_later(slots[edge.to], ends[(process.commands - edge.from) & mask], length_of(edge), edge);
        break;
      case Edge::post: post(index, edge); break;
      case Edge::receive:
        if (receive(index, edge)) break;
        process.at = &edge - process.edges.data();
        blocked_.insert(turn_of(index));
        return;
      case Edge::mark: mark(index, edge); break;
      case Edge::awaited: break;
    }
  }
  if (traces_) graph_.tape.rewrite(blocks[process.block], process.edges);
  process.edges.clear();
  process.at = 0;
  ++process.block == blocks.size() ? void(process = {}) : void(ready_.insert(turn_of(index)));
}

// If all wait for each other, the input has matched something wrongly. Going on without the wait makes the
// replay come out short, which the check of its length notices.
void Pass::run() {
  while (!ready_.empty() || !blocked_.empty()) {
    const bool is_stuck = ready_.empty();
    std::set<Turn>& turns = is_stuck ? blocked_ : ready_;
    const size_t process = turns.extract(turns.begin()).value().second;
    processes_[process].is_released = is_stuck;
    play_block(process);
  }
}

// A row may stand for many steps, so the true median is scaled as that of the rows is.
Outcome Pass::outcome(size_t lane) const {
  const double before =
      median_of_rows(graph_, [](const Graph::Steps& each) { return static_cast<double>(each.recorded); });
  const double after = median_of_rows(
      graph_, [&](const Graph::Steps& each) { return marks_[each.until][lane] - marks_[each.from][lane]; });
  return {rounded(marks_[Graph::kEndMark][lane]) + graph_.after_end,
          before > 0 ? rounded(static_cast<double>(graph_.median_step) * after / before) : 0};
}

std::vector<Outcome> in_passes(Graph& graph, std::span<const Edit* const> edits, bool traces) {
  std::vector<Outcome> outcomes;
  for (size_t first = 0; first < edits.size(); first += kLanes) {
    const size_t lanes = std::min(kLanes, edits.size() - first);
    Pass pass(graph, edits.subspan(first, lanes), traces && first == 0);
    pass.run();
    for (size_t lane = 0; lane < lanes; ++lane) outcomes.push_back(pass.outcome(lane));
  }
  return outcomes;
}

}  // namespace

std::vector<Outcome> replay(Graph& graph, std::span<const Edit* const> edits) {
  return in_passes(graph, edits, false);
}

std::vector<Outcome> replay_and_trace(Graph& graph, std::span<const Edit* const> edits) {
  return in_passes(graph, edits, true);
}

std::string why_no_forecast(const model::Trace& trace, const Completeness& counts, const Graph& graph) {
  const model::Filter& filter = trace.filter();
  const uint64_t timed = counts.count(model::Status::ok);
  if (timed == 0) return "no command has times";
  if (trace.model().timing() != model::Timing::whole)
    return "the input lacks the host's calls, so it does not show what waited for what";
  if (filter.splits_operators() || !filter.modules.empty()) return "the filters leave commands out";
  if (counts.sampled_out() != 0) return "the log is sampled, so most commands have no times";
  if (const uint64_t lacking = counts.dropped() + graph.untimed; lacking > timed / 20)
    return fmt::format("the input lacks the times of {}", counted(lacking, "command"));
  return graph.lack;
}

std::string why_not_replayed(const Graph& graph, const Outcome& unchanged) {
  if (std::abs(unchanged.wall - graph.recorded) <= graph.recorded / 100) return "";
  return fmt::format(
      "a replay with no change takes {} where the run took {}, so the input's times contradict its waits",
      format_duration(unchanged.wall), format_duration(graph.recorded));
}

}  // namespace clprof::analysis
