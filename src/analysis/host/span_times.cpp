#include "analysis/host/span_times.hpp"

#include "analysis/host/coverage.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

class SpanTimes {
 public:
  SpanTimes(Spans spans, Time until) : spans_(spans), until_(until) {}

  void operator()(const model::Command& command) {
    busy_.cover(*command.site->process, command.start, command.end());
  }

  void operator()(const model::HostCall& call) {
    const model::Site& site = *call.site;
    if (spans_ == Spans::ranges ? site.kind != model::Kind::range : model::is_annotation(site.kind)) return;
    const size_t index = row_of_site_.get(site, [&] { return row_for(site); });
    HostRow& row = rows_[index];
    row.calls = row.calls.value_or(0) + 1;
    const Time end = std::min(call.end != model::kNoTime ? call.end : site.process->end, until_);
    if (end <= call.start) return;

    Thread& thread = threads_[{site.process->index, call.thread}];
    advance(thread, call.start);
    thread.open.push_back({end, index});
    // A range inside one of its own name counts once. So the part that is counted already is taken off again.
    const Time added = thread.counted[index].add(call.start, end);
    if (added == 0) return;
    row.total = saturating_add(row.total, added);
    busy_.ask(*site.process, call.start, end, 2 * index);
    busy_.ask(*site.process, call.start, end - added, 2 * index + 1);
  }

  std::vector<HostRow> rows() {
    for (auto& [key, thread] : threads_) advance(thread, model::kNoTime);
    const std::vector<Time> busy = busy_.answers(2 * rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i)
      rows_[i].idle = std::max<Time>(rows_[i].total - (busy[2 * i] - busy[2 * i + 1]), 0);
    return std::move(rows_);
  }

 private:
  struct Open {
    Time end;
    size_t row;
  };
  struct Thread {
    std::vector<Open> open;
    std::map<size_t, model::UnionLength> counted;  // by row
    Time now = 0;
  };

  size_t row_for(const model::Site& site) {
    const std::string* const name = spans_ == Spans::ranges || site.call->empty() ? site.name : site.call;
    const auto [entry, is_new] = row_of_name_.try_emplace(name, rows_.size());
    if (is_new) rows_.push_back({.name = *name});
    return entry->second;
  }

  // Each instant is the own time of the latest span to begin, of those that have not ended.
  void advance(Thread& thread, Time until) {
    while (!thread.open.empty() && thread.now < until) {
      const Open innermost = thread.open.back();
      const Time end = std::clamp(innermost.end, thread.now, until);
      Time& self = rows_[innermost.row].self;
      self = saturating_add(self, end - std::exchange(thread.now, end));
      if (innermost.end <= thread.now) thread.open.pop_back();
    }
    thread.now = until;
  }

  Spans spans_;
  Time until_;
  std::vector<HostRow> rows_;
  std::map<const std::string*, size_t> row_of_name_;
  model::PerIndex<size_t> row_of_site_;
  std::map<std::pair<size_t, uint32_t>, Thread> threads_;  // by process and thread
  Coverage busy_;
};

}  // namespace

std::vector<HostRow> span_times(model::Timeline& timeline, Spans spans, Time until) {
  SpanTimes times(spans, until);
  if (spans == Spans::ranges) {
    timeline.play<streams_for(Spans::ranges)>("Adding up", times);
  } else {
    timeline.play<streams_for(Spans::calls)>("Adding up", times);
  }
  return times.rows();
}

}  // namespace clprof::analysis
