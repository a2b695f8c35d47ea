#include "analysis/host/host_summary.hpp"

#include <fmt/core.h>

#include "analysis/host/span_times.hpp"
#include "analysis/host/stack_times.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/attribution.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

struct Level {
  std::string name;
  const model::Frame* frame = nullptr;
};

Level function_level(const model::Frame& frame) {
  const model::Frame& around = symbols::function_around(frame);
  const std::string name = symbols::plain_name(around);
  if (around.file->empty()) return {name};
  return {fmt::format("{} ({}{})", name, *around.file,
                      around.first_line != 0 ? fmt::format(":{}", around.first_line) : ""),
          &frame};
}

Level line_level(const model::Frame& frame) {
  return frame.source().empty() ? Level{"(no line) " + symbols::plain_name(frame)}
                                : Level{frame.source(), &frame};
}

// The function whose own instructions ran, as perf would name it.
Level symbol_level(const model::Frame* frame) {
  while (frame->caller && (frame->is_inlined || (frame->kind != model::FrameKind::native &&
                                                 frame->kind != model::FrameKind::python)))
    frame = frame->caller;
  if (frame->kind != model::FrameKind::native) return function_level(*frame);
  const std::string name = symbols::plain_name(*frame);
  const std::string_view binary = model::file_name(*frame->binary);
  return {name == binary || binary.empty() ? name : fmt::format("{} ({})", name, binary)};
}

// Outermost first. A library's time is the own time of the line that called it, but not of the function.
std::vector<Level> levels_of(const StackTime& time, const std::string& by) {
  const model::HostStack& stack = *time.stack;
  if (!stack.innermost) return {{std::string(time.name())}};
  if (by == "symbol") return {symbol_level(stack.innermost)};
  std::vector<Level> levels;
  levels.reserve(stack.own_frames.size() + 1);
  for (const model::Frame* frame : stack.own_frames)
    levels.push_back(by == "line" ? line_level(*frame) : function_level(*frame));
  if (stack.library_call && (by != "line" || levels.empty()))
    levels.push_back({(by == "line" ? "(no line) " : "") + *stack.library_call});
  if (levels.empty()) levels.push_back({std::string(time.name())});
  return levels;
}

// What a stack tells of its row's own time. Empty if nothing.
std::string leaf_of(const model::HostStack& stack, const std::string& by) {
  if (by == "line" && stack.library_call && stack.users_frame()) return printable(*stack.library_call);
  return stack.leaf && by != "symbol" ? printable(symbols::plain_name(*stack.leaf)) : "";
}

std::vector<HostRow> sampled_rows(const std::vector<StackTime>& times, const std::string& by) {
  std::map<const HostRow*, std::map<std::string, Leaf>> leaves;
  std::map<std::string, HostRow> by_name;
  for (const StackTime& time : times) {
    std::set<const HostRow*> counted;  // a recursive function counts once
    const std::vector<Level> levels = levels_of(time, by);
    for (const Level& level : levels) {
      HostRow& row =
          by_name
              .try_emplace(level.name,
                           HostRow{.name = level.name, .frame = level.frame, .process = time.stack->process})
              .first->second;
      if (&level == &levels.back()) {
        row.self = saturating_add(row.self, time.total());
        Leaf& leaf = leaves[&row][leaf_of(*time.stack, by)];
        leaf.time = saturating_add(leaf.time, time.total());
        if (!time.stack->process->is_traced) leaf.samples = leaf.samples.value_or(0) + time.samples;
      }
      if (!counted.insert(&row).second) continue;
      row.states.add(time.states);
      row.total = row.states.total();
      if (!time.stack->process->is_traced) row.samples = row.samples.value_or(0) + time.samples;
      row.idle = saturating_add(row.idle.value_or(0), time.idle);
    }
  }
  std::vector<HostRow> rows;
  rows.reserve(by_name.size());
  for (auto& [name, row] : by_name) {
    for (const auto& [leaf_name, leaf] : leaves[&row])
      row.leaves.push_back({leaf_name, leaf.time, leaf.samples});
    keep_largest(row.leaves, row.self);
    rows.push_back(std::move(row));
  }
  return rows;
}

void add_unsampled_start(const model::Trace& trace, const StackTimes& times, std::vector<HostRow>& rows) {
  Time time = 0;
  for (const model::Process& process : trace.model().processes)
    time = saturating_add(
        time, trace.wall_time_of(process, std::min(process.first_call, times.sampled_from(process))));
  if (time != 0)
    rows.push_back({.name = "(before the first GPU call)", .total = time, .self = time, .idle = time});
}

std::optional<std::string> lack_of_samples(const model::Trace& trace) {
  std::set<const model::Process*> traced;
  for (const model::HostStack& stack : trace.model().host_stacks) {
    if (stack.innermost && stack.process->is_traced) traced.insert(stack.process);
  }
  size_t unsampled = 0, all = 0;
  for (const model::Process& process : trace.model().processes) {
    all += trace.filter().keeps(process);
    unsampled += trace.filter().keeps(process) && process.sample_period == 0 && !traced.contains(&process);
  }
  if (unsampled == 0) return std::nullopt;
  return fmt::format(
      "the host was not sampled{}: that needs clprof's own log, with room for 1 MiB, and a CLPROF_HOST_RATE "
      "above 0, or a trace of torch.profiler's with stacks; --by range and --by call need no samples",
      unsampled == all ? "" : fmt::format(" in {} of {} processes", unsampled, all));
}

// A Python line is answer enough, unless symbols were asked for.
std::optional<std::string> lack_of_native_stacks(const StackTimes& times, bool wants_symbols) {
  Time all = 0, unnamed = 0;
  const std::string* problem = nullptr;
  for (const StackTime& time : times.all()) {
    all = saturating_add(all, time.total());
    if (time.stack->process->native_sampling_problem.empty() || (time.stack->innermost && !wants_symbols))
      continue;
    unnamed = saturating_add(unnamed, time.states.times[static_cast<size_t>(model::ThreadState::running)]);
    problem = &time.stack->process->native_sampling_problem;
  }
  return problem && unnamed > all / 20 ? std::optional(*problem) : std::nullopt;
}

}  // namespace

HostSummary summarize_host(model::Trace& trace, const std::string& by) {
  HostSummary result{by, Completeness(trace)};
  std::vector<HostRow>& rows = result.rows;
  const Spans spans = by == "range" ? Spans::ranges : Spans::calls;
  model::Timeline timeline(result.is_sampled() ? StackTimes::streams_for(trace.model()) : streams_for(spans),
                           model::kByGroup);
  trace.read({&timeline, &result.completeness});
  if (result.is_sampled()) {
    const StackTimes times(trace.model(), timeline);
    rows = sampled_rows(times.all(), by);
    if (!rows.empty()) add_unsampled_start(trace, times, rows);
    if (const auto lack = lack_of_native_stacks(times, by == "symbol")) result.notices.push_back(*lack);
    if (const auto lack = lack_of_samples(trace)) result.notices.push_back(*lack);
  } else {
    rows = span_times(timeline, spans, trace.filter().until);
    if (rows.empty() && by == "range") result.notices.emplace_back("this run has no ranges");
  }
  for (const model::Process& process : trace.model().processes) {
    if (process.timing != model::Timing::durations)
      result.wall = saturating_add(result.wall, trace.wall_time_of(process));
    result.processes += trace.filter().keeps(process);
  }
  const bool knows_idle =
      result.completeness.sampled_out() == 0 && result.completeness.count(model::Status::invalid) == 0;
  if (!knows_idle)
    result.notices.emplace_back("some commands have no times, so the device's idle time is not known");
  for (HostRow& row : rows) {
    row.percent = percent_of(row.total, result.wall);
    if (!knows_idle) row.idle.reset();
  }
  std::ranges::sort(rows, {}, [](const HostRow& row) {
    return std::tuple(-row.self, -row.total, std::string_view(row.name));
  });
  result.notices = joined(result.notices, result.completeness.notices());
  return result;
}

}  // namespace clprof::analysis
