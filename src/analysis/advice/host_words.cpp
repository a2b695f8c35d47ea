#include "analysis/advice/host_words.hpp"

#include <fmt/format.h>

namespace clprof::analysis {

HostWords::HostWords(const RunningTotals& totals, Time whole, Places& places)
    : rows_(totals.split(whole, places, 3)), whole_(whole) {
  constexpr uint64_t kFewestSamples = 3;
  std::erase_if(rows_, [&](const Running& each) {
    return each.samples.value_or(kFewestSamples) < kFewestSamples || each.time < whole / 20;
  });
}

std::string HostWords::most() const {
  if (rows_.empty() || (!line() && rows_[0].ranges.empty())) return "";
  return fmt::format(", {} {}", rows_[0].time > whole_ / 2 ? "most of it" : "the largest part",
                     rows_[0].where());
}

std::string HostWords::evidence() const {
  std::vector<std::string> parts;
  parts.reserve(rows_.size());
  for (const Running& row : rows_) parts.push_back(row.describe());
  return parts.empty()
             ? ""
             : fmt::format(" {} {}.", rows_[0].samples ? "Samples put" : "It spent", fmt::join(parts, "; "));
}

std::string HostWords::hint() const {
  switch (rows_.empty() ? model::ThreadState::running : rows_[0].state) {
    case model::ThreadState::blocked:
      return " The thread was not computing there, but asleep, or waiting for a file, a lock or another "
             "process.";
    case model::ThreadState::waiting_for_gil:
      return " The thread was waiting for the GIL there, so the code to change is another thread's: `clprof "
             "summary --host` shows it.";
    case model::ThreadState::collecting_garbage:
      return " That is the garbage collector's time: make fewer objects, or call gc.freeze() after the "
             "set-up.";
    default: return "";
  }
}

}  // namespace clprof::analysis
