#include "analysis/replay/critical_path.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "support/units.hpp"

namespace clprof::analysis {
namespace {

// Reads the tape from its end, and follows the edge that decided each event.
class Walk {
 public:
  Walk(const Graph& graph, const Edit& edit, const OnPath& on_path)
      : graph_(graph),
        on_path_(on_path),
        usual_lags_(edit.usual_lags),
        cursors_(graph.tape.processes()),
        process_(graph.last_process),
        now_(graph.recorded - graph.after_end) {
    path_.time.resize(graph.labels.size());
    path_.count.resize(graph.labels.size());
    if (!edit.changes.empty()) scales_.assign(graph.labels.size(), 1);
    for (const auto& [label, scale] : edit.changes) scales_[label] = scale;
    for (size_t process = 0; process < cursors_.size(); ++process)
      cursors_[process].block = graph.tape.blocks(process).size();
  }

  CriticalPath run() {
    while (process_ < cursors_.size()) {
      Cursor& cursor = cursors_[process_];
      if (cursor.edges.empty()) {
        if (cursor.block == 0) break;
        graph_.tape.read(graph_.tape.blocks(process_)[--cursor.block], cursor.edges);
      }
      const Edge edge = cursor.edges.back();
      cursor.edges.pop_back();
      take(edge);
    }
    return std::move(path_);
  }

 private:
  struct Cursor {
    size_t block = 0;
    std::vector<Edge> edges;
  };
  // What is looked for next.
  enum class Goal : uint8_t { end, slot, command, port };

  void take(const Edge& edge) {
    if (goal_ == Goal::command && edge.op == Edge::run && wanted_-- == 0) go_to(Goal::slot, edge.to);
    if (goal_ != Goal::slot) {
      const Edge::Op op = goal_ == Goal::end ? Edge::mark : Edge::post;
      if (goal_ == Goal::command || edge.op != op || edge.label != wanted_) return;
      now_ -= edge.length;
      return go_to(Goal::slot, edge.from);
    }
    // A thread that was late for a collective is also late for what it does next, so the slot does not
    // matter.
    if (edge.op == Edge::awaited) {
      awaited_ = std::max(awaited_, edge.length);
      is_new_exchange_ = true;
    }
    if (edge.op == Edge::awaited || edge.op == Edge::post || edge.op == Edge::mark || edge.to != wanted_)
      return;
    if (edge.op > Edge::copy && !edge.is_critical) return;
    if (edge.op == Edge::receive) {
      now_ -= edge.length;
      process_ = edge.from;
      return go_to(Goal::port, edge.label);
    }
    add(edge);
    if (edge.op >= Edge::copy) go_to(edge.op == Edge::await ? Goal::command : Goal::slot, edge.from);
  }

  void go_to(Goal goal, uint32_t wanted) {
    goal_ = goal;
    wanted_ = wanted;
  }

  void add(const Edge& edge) {
    const Label& label = graph_.labels[edge.label];
    Time length = edge.length;
    if (!edge.binds)
      length = std::min<Time>(length, std::llround(static_cast<double>(label.usual) * usual_lags_));
    if (!scales_.empty())
      length = std::llround(
          std::min<double>(static_cast<double>(length) * scales_[edge.label], model::kLongestRun));
    now_ -= length;
    if (edge.label == 0) return;
    path_.time[edge.label] = saturating_add(path_.time[edge.label], length);
    ++path_.count[edge.label];
    if (on_path_) on_path_(label, now_ + length, length);
    if (has_ranks_) blame(label, length);
  }

  // A rank that was itself in an exchange is not the cause of the wait.
  void blame(const Label& label, Time length) {
    const Time part = std::clamp<Time>(length, 0, awaited_);
    awaited_ -= part;
    if (label.cause() == Cause::communication) return void(exchange_ = part == 0 ? label.site : exchange_);
    if (part == 0) return;
    CriticalPath::Blame& blame = path_.blames[label.process];
    blame.time += part;
    blame.exchanges += std::exchange(is_new_exchange_, false);
    if (exchange_) blame.by_exchange[exchange_] += part;
  }

  const Graph& graph_;
  const OnPath& on_path_;
  double usual_lags_;
  std::vector<double> scales_;
  std::vector<Cursor> cursors_;
  bool has_ranks_ = cursors_.size() > 1;
  CriticalPath path_;
  size_t process_;
  Time now_;
  Goal goal_ = Goal::end;
  uint32_t wanted_ = Graph::kEndMark;
  Time awaited_ = 0;  // for so much of the path before this point, another rank was waiting
  bool is_new_exchange_ = false;
  const model::Site* exchange_ = nullptr;
};

Phase phase_of(Stage stage) {
  return stage == Stage::steady      ? Phase::steady
         : stage == Stage::wind_down ? Phase::wind_down
                                     : Phase::start_up;
}

}  // namespace

CriticalPath find_critical_path(const Graph& graph, const Edit& edit, const OnPath& on_path) {
  return Walk(graph, edit, on_path).run();
}

std::vector<Part> parts_of(const CriticalPath& path, const Labels& labels, Places& places, size_t most,
                           const std::function<bool(uint32_t)>& is_wanted) {
  struct Sum {
    Part part;
    std::vector<uint32_t> labels;
  };
  std::vector<Sum> sums;
  std::map<std::tuple<Cause, Phase, const Place*, const Place*, const std::string*>, size_t> numbers;
  for (uint32_t number = 1; number < labels.size(); ++number) {
    if (path.time[number] <= 0 || (is_wanted && !is_wanted(number))) continue;
    const Label& label = labels[number];
    const bool is_launch = label.role == Role::call && label.cause() == Cause::host;
    const bool is_first =
        label.role == Role::host && !label.after && label.stage == Stage::before_first_command;
    const Part part{.cause = is_launch ? Cause::launch_latency : label.cause(),
                    .phase = phase_of(label.stage),
                    .place = is_first ? nullptr : places.of(label.site),
                    .after = places.of(label.after),
                    .site = label.site,
                    .awaited = label.role == Role::dependency ? label.after : nullptr,
                    .is_before_first_call = is_first};
    const std::string* const name = label.role != Role::host && label.site ? label.site->name : nullptr;
    const auto [entry, is_new] =
        numbers.try_emplace({part.cause, part.phase, part.place, part.after, name}, sums.size());
    Sum& sum = is_new ? sums.emplace_back(Sum{part}) : sums[entry->second];
    sum.part.time = saturating_add(sum.part.time, path.time[number]);
    sum.part.count += path.count[number];
    sum.labels.push_back(number);
  }
  std::ranges::stable_sort(sums, std::greater(), [](const Sum& each) { return each.part.time; });
  std::vector<Part> parts;
  for (Sum& sum : std::span(sums).first(std::min(most, sums.size()))) {
    RunningTotals seen;
    for (const uint32_t number : sum.labels) {
      if (labels[number].seen) seen.add(*labels[number].seen);
    }
    // Sampling may have begun at any time before the first call.
    sum.part.running = seen.split(
        sum.part.is_before_first_call ? std::min(sum.part.time, seen.weight()) : sum.part.time, places);
    parts.push_back(std::move(sum.part));
  }
  return parts;
}

std::string doubt_about_waits(const CriticalPath& path, const Labels& labels, Places& places) {
  const auto is_steady = [](const Label& label) { return label.stage == Stage::steady; };
  const auto is_in_doubt = [&](const Label& label) {
    // Such a lag is a wait for an OpenCL user event, or for another program on the device.
    const bool is_held_back = label.is_unexplained() && label.is_lag() && label.role != Role::dependency;
    return is_steady(label) && label.count >= kFewestInLoop &&
           (is_held_back || (label.share_asleep() > 0.5 && label.sleep->is_guessed()));
  };
  const Time time = path.total(labels, is_in_doubt);
  if (time <= path.total(labels, is_steady) / 10) return "";
  const Part part =
      parts_of(path, labels, places, 1, [&](uint32_t number) { return is_in_doubt(labels[number]); }).at(0);
  const Time on_queues = path.total(labels, [&](const Label& label) {
    return is_in_doubt(label) && label.sleep && label.sleep->ends_with_job();
  });
  return fmt::format(
      "The run waits for something that was not recorded, mostly {}. Forecasts take that to {}.",
      part.running.empty() ? "in " + part.describe() : part.running[0].where(),
      on_queues > time / 2
          ? "keep its own pace. If it works on request instead, other changes gain more"
          : "work on request. If it keeps its own pace instead, other changes gain less, or nothing");
}

std::string describe_causes(const CriticalPath& path, const Labels& labels) {
  const bool has_steady =
      path.total(labels, [](const Label& each) { return each.stage == Stage::steady; }) != 0;
  std::map<std::string, Time> by_words;
  Time all = 0;
  for (uint32_t number = 1; number < labels.size(); ++number) {
    if (path.time[number] <= 0 || (has_steady && labels[number].stage != Stage::steady)) continue;
    const Label& label = labels[number];
    const bool is_unexplained = label.is_unexplained() && label.cause() == Cause::launch_latency;
    Time& sum = by_words[is_unexplained ? "unexplained delays" : std::string(in_words(label.cause()))];
    sum = saturating_add(sum, path.time[number]);
    all = saturating_add(all, path.time[number]);
  }
  std::vector<std::pair<std::string, Time>> causes(by_words.begin(), by_words.end());
  std::ranges::stable_sort(causes, std::greater(), &std::pair<std::string, Time>::second);
  std::vector<std::string> words;
  for (const auto& [cause, time] : causes) {
    if (time > all / 20 && words.size() < 3)
      words.push_back(fmt::format("{:.0f}% {}", percent_of(time, all), cause));
  }
  if (words.size() < 2) return words.empty() ? "" : words[0];
  return fmt::format("{} and {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back());
}

}  // namespace clprof::analysis
