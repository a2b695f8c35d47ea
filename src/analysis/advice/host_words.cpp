#include "analysis/advice/host_words.hpp"

#include <fmt/format.h>

namespace clprof::analysis {

HostWords::HostWords(const RunningTotals& totals, Time whole, Places& places)
    : rows_(totals.split(whole, places, 3)), whole_(whole) {
  constexpr uint64_t kFewestSamples = 3;
  std::erase_if(rows_, [&](const Running& each) {
    const bool is_measured = !each.samples || each.state == model::ThreadState::stopped;
    return (!is_measured && *each.samples < kFewestSamples) || each.time < whole / 20;
  });
  for (const Running& row : rows_) {
    if (is_held(row.state) && row.time > held_.time) held_ = row;
  }
  std::erase_if(rows_, [&](const Running& each) { return is_held(each.state) || was_held(); });
}

std::string HostWords::most() const {
  if (was_held()) return ", most of it " + held_.where();
  if (rows_.empty() || (!rows_[0].has_stack() && rows_[0].ranges.empty())) return "";
  return fmt::format(", {} {}", rows_[0].time > (whole_ - held_.time) / 2 ? "most of it" : "the largest part",
                     rows_[0].where());
}

std::string HostWords::evidence() const {
  std::vector<std::string> parts;
  parts.reserve(rows_.size() + 1);
  for (const Running& row : rows_) {
    const bool shows_leaves = parts.empty() && !row.leaves.empty();
    parts.push_back(row.describe() + (shows_leaves ? ", " + describe_leaves(row.leaves) : ""));
  }
  if (held_.time != 0) parts.push_back(held_.describe());
  return parts.empty()
             ? ""
             : fmt::format(" {} {}.", rows_.empty() || rows_[0].samples ? "Samples put" : "Of that, it spent",
                           fmt::join(parts, "; "));
}

std::string HostWords::hint() const {
  if (held_.state != model::ThreadState::waiting_for_processor || held_.time < whole_ / 4)
    return hint_on_line();
  return hint_on_line() +
         " The thread was often ready to run but had no processor: give the process more cores, or run fewer "
         "threads and processes on them.";
}

std::string HostWords::hint_on_line() const {
  if (!rows_.empty() && rows_[0].is_awaiting)
    return " The event loop had nothing to run: start what is awaited earlier, as a task, or keep other "
           "tasks launching meanwhile.";
  switch (rows_.empty() ? model::ThreadState::running : rows_[0].state) {
    case model::ThreadState::blocked:
      return " The thread was not computing there, but asleep, or waiting for a file, a lock or another "
             "process.";
    case model::ThreadState::waiting_for_gil:
      return " The thread was waiting for the GIL there, so the code to change is another thread's: clprof "
             "summary --host shows it.";
    case model::ThreadState::collecting_garbage:
      return " That is the garbage collector's time: make fewer objects, or call gc.freeze() after the "
             "set-up.";
    default: return "";
  }
}

}  // namespace clprof::analysis
