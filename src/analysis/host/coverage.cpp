#include "analysis/host/coverage.hpp"

namespace clprof::analysis {

void Coverage::ask(const model::Process& process, Time from, Time until, size_t tag) {
  if (from >= until) return;
  add(process, Type::from, from, 0, tag);
  add(process, Type::until, until, 0, tag);
}

void Coverage::ask(const model::HostSample& sample, size_t tag) {
  const model::Process& process = *sample.stack->process;
  ask(process, sample.start, sample.still_until, tag);
  add(process, Type::instant, sample.still_until, sample.end - sample.still_until, tag);
}

// A span's answer is the time covered up to its end, less that up to its start. The sums may wrap meanwhile.
std::vector<Time> Coverage::answers(size_t tags) {
  std::vector<uint64_t> sums(tags);
  uint32_t process = 0;
  Time reach = 0, covered_to_reach = 0;
  events_.drain([&](const Event& event) {
    if (std::exchange(process, event.process) != event.process) reach = covered_to_reach = 0;
    const auto covered = static_cast<uint64_t>(covered_to_reach - std::max<Time>(reach - event.time, 0));
    switch (event.type) {
      case Type::cover:
        covered_to_reach += std::max<Time>(event.value - std::max(event.time, reach), 0);
        reach = std::max(reach, event.value);
        return;
      case Type::from: sums[event.tag] -= covered; return;
      case Type::until: sums[event.tag] += covered; return;
      case Type::instant: sums[event.tag] += event.time < reach ? event.value : 0; return;
    }
  });
  std::vector<Time> result;
  result.reserve(tags);
  for (const uint64_t sum : sums) result.push_back(static_cast<Time>(std::min<uint64_t>(sum, INT64_MAX)));
  return result;
}

}  // namespace clprof::analysis
