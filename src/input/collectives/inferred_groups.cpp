#include "input/collectives/inferred_groups.hpp"

#include <fmt/format.h>

namespace clprof::input {

void InferredGroups::add(const Part& part, uint32_t world_size) {
  ranks_.insert(part.rank);
  world_size_ = std::max(world_size_, world_size);
  parts_.add(part);
}

// `parts` have one number, and are in the order of their ranks.
void InferredGroups::weigh(std::span<const Part> parts, Evidence& evidence) const {
  // Each process converts its GPU's times to the host's clock by itself.
  constexpr Time kClockError = 50'000;
  if (parts.size() < 2) return;
  if (std::ranges::adjacent_find(parts, {}, &Part::rank) != parts.end()) return void(++evidence.missed);
  evidence.has_every_rank |= parts.size() == ranks_.size();
  if (std::ranges::all_of(parts, &Part::is_certain)) return void(++evidence.met);
  if (!parts.front().holds_all_ranks) return;
  const Time last_start = std::ranges::max(parts, {}, &Part::start).start;
  const Time first_end = std::ranges::min(parts, {}, &Part::end).end;
  ++(last_start - kClockError <= first_end ? evidence.met : evidence.missed);
}

void InferredGroups::settle() {
  if (std::exchange(is_settled_, true)) return;
  std::unordered_map<uint64_t, Evidence> by_series;
  std::vector<Part> parts;
  const auto weigh_parts = [&] {
    if (!parts.empty()) weigh(parts, by_series[parts.front().series]);
    parts.clear();
  };
  parts_.drain([&](const Part& part) {
    if (!parts.empty() && parts.front().number != part.number) weigh_parts();
    parts.push_back(part);
  });
  weigh_parts();
  // A few may miss: a rank that has nothing to exchange leaves an all-to-all early.
  constexpr uint64_t kMetPerMiss = 9;
  for (const auto& [series, evidence] : by_series) {
    if (evidence.has_every_rank && evidence.met != 0 && evidence.met >= kMetPerMiss * evidence.missed)
      accepted_.insert(series);
  }
  if (ranks_.size() == world_size_) members_ = fmt::format("{}", fmt::join(ranks_, ", "));
}

}  // namespace clprof::input
