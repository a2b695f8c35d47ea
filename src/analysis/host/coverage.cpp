#include "analysis/host/coverage.hpp"

namespace clprof::analysis {

Coverage::OfProcess& Coverage::advance(size_t process, Time until) {
  if (process >= processes_.size()) processes_.resize(process + 1);
  auto& [covered, pending] = processes_[process];
  for (; !pending.empty() && pending.top().time < until; pending.pop()) {
    const auto [time, tag, weight] = pending.top();
    sums_[tag] += weight == 0 ? covered.length_before(time) : time < covered.end() ? weight : 0;
  }
  return processes_[process];
}

void Coverage::cover(const model::Process& process, Time from, Time until) {
  advance(process.index, from).covered.add(from, until);
}

// A span's answer is the time covered up to its end, less that up to its start. The sums may wrap meanwhile.
void Coverage::ask(const model::Process& process, Time from, Time until, size_t tag) {
  if (tag >= sums_.size()) sums_.resize(tag + 1);
  auto& [covered, pending] = advance(process.index, from);
  if (from >= until) return;
  sums_[tag] -= covered.length_before(from);
  pending.push({std::min(until, model::kLongestRun), tag, 0});
}

void Coverage::ask(const model::HostSample& sample, size_t tag) {
  const model::Process& process = *sample.stack->process;
  ask(process, sample.start, sample.still_until, tag);
  if (sample.end > sample.still_until)
    processes_[process.index].pending.push({sample.still_until, tag, sample.end - sample.still_until});
}

std::vector<Time> Coverage::answers(size_t tags) {
  for (size_t process = 0; process < processes_.size(); ++process) advance(process, model::kNoTime);
  sums_.resize(tags);
  std::vector<Time> result;
  result.reserve(tags);
  for (const uint64_t sum : sums_) result.push_back(static_cast<Time>(std::min<uint64_t>(sum, INT64_MAX)));
  return result;
}

}  // namespace clprof::analysis
