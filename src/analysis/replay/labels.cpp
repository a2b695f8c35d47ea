#include "analysis/replay/labels.hpp"

#include "analysis/sweeps/activity.hpp"

namespace clprof::analysis {

Cause Label::cause() const {
  switch (role) {
    case Role::host: return Cause::host;
    case Role::call:
      return log::is_command(site->kind) && !site->holds_host() ? Cause::host : cause_of_call(*site);
    case Role::wake: return Cause::blocking_call;
    case Role::latency:
    case Role::gap: return Cause::launch_latency;
    case Role::dependency: return Cause::dependency;
    case Role::absent: return Cause::unknown;
    case Role::work: break;
  }
  return site->communicates ? Cause::communication : computes(*site) ? Cause::kernel : Cause::transfer;
}

uint8_t size_class(Time length) {
  return (length >= kLongStretch) + (length >= 16 * kLongStretch) + (length >= 256 * kLongStretch);
}

uint32_t Labels::find(LabelKey key) {
  // There may be a label for each pair of sites. Past so many, new ones are told apart by one site only.
  constexpr size_t kMostPairs = 100'000;
  if (all_.size() >= kMostPairs && !numbers_.contains(key)) {
    key.after = nullptr;
    if (key.role != Role::work) key.ranges = nullptr;
  }
  const auto [entry, is_new] = numbers_.try_emplace(key, all_.size());
  if (is_new) all_.push_back({key});
  return entry->second;
}

}  // namespace clprof::analysis
