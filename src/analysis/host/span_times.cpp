#include "analysis/host/span_times.hpp"

#include "support/units.hpp"

namespace clprof::analysis {

void SpanTimes::command(const model::Command& command) {
  if (command.status == model::Status::ok) busy_.cover(*command.site->process, command.start, command.end());
}

void SpanTimes::host_call(const model::HostCall& call) {
  const model::Site& site = *call.site;
  if (of_ == Of::ranges ? site.kind != model::Kind::range : model::is_annotation(site.kind)) return;
  const std::string* const name = of_ == Of::ranges || site.call->empty() ? site.name : site.call;
  const auto [entry, is_new] = row_of_name_.try_emplace(name, rows_.size());
  if (is_new) rows_.push_back({.name = *name});
  HostRow& row = rows_[entry->second];
  row.calls = row.calls.value_or(0) + 1;
  const Time end = std::min(call.end != model::kNoTime ? call.end : site.process->end, until_);
  if (end > call.start) spans_.add({site.process, call.start, end, call.thread, entry->second});
}

// Each instant is the own time of the latest span to begin, of those that have not ended.
void SpanTimes::advance(Time until) {
  while (!open_.empty() && now_ < until) {
    const Span& innermost = open_.back();
    const Time end = std::clamp(innermost.end, now_, until);
    rows_[innermost.row].self = saturating_add(rows_[innermost.row].self, end - std::exchange(now_, end));
    if (innermost.end <= now_) open_.pop_back();
  }
  now_ = until;
}

void SpanTimes::begin(const Span& span) {
  advance(span.start);
  open_.push_back(span);
  Time& counted_until = counted_until_[span.row];
  const Time from = std::max(span.start, counted_until);
  if (from >= span.end) return;
  counted_until = span.end;
  rows_[span.row].total = saturating_add(rows_[span.row].total, span.end - from);
  busy_.ask(*span.process, from, span.end, span.row);
}

std::vector<HostRow> SpanTimes::rows() {
  std::pair<const model::Process*, uint32_t> thread;
  spans_.drain([&](const Span& span) {
    if (const std::pair its(span.process, span.thread); std::exchange(thread, its) != its) {
      advance(model::kNoTime);
      counted_until_.clear();
    }
    begin(span);
  });
  advance(model::kNoTime);
  const std::vector<Time> busy = busy_.answers(rows_.size());
  for (size_t i = 0; i < rows_.size(); ++i) rows_[i].idle = std::max<Time>(rows_[i].total - busy[i], 0);
  return std::move(rows_);
}

}  // namespace clprof::analysis
