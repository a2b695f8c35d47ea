#include "analysis/noise.hpp"

#include <algorithm>

namespace clprof::analysis {

constexpr size_t kSampleSize = 128;

void NoiseMeter::command(const trace::Command& command) {
  if (command.status != trace::Status::ok) return;
  const std::string* const ranges = grouping_.uses_ranges ? command.ranges : nullptr;
  Stratum*& last = last_of_site_.get(*command.site);
  if (!last || (grouping_.uses_ranges && last->example.ranges != ranges))
    last = &strata_.try_emplace({command.site->index, ranges}, Stratum{command}).first->second;

  Stratum& stratum = *last;
  const auto duration = static_cast<double>(command.duration);
  const double distance = duration - stratum.mean;
  stratum.mean += distance / static_cast<double>(++stratum.count);
  stratum.squares += distance * (duration - stratum.mean);
  if (stratum.sample.size() < kSampleSize) return stratum.sample.push_back(command.duration);
  // Each duration is in the sample with the same chance, and the same log always gives the same answer.
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  if (const uint64_t slot = (random_ >> 16) % stratum.count; slot < kSampleSize)
    stratum.sample[slot] = command.duration;
}

std::map<std::string, Noise> NoiseMeter::result() {
  std::map<std::string, Noise> all;
  for (auto& [key, stratum] : strata_) {
    Noise& noise = all[grouping_.key(model_, stratum.example)];
    const auto count = static_cast<double>(stratum.count);
    if (stratum.count < Noise::kFewest) {
      noise.spread += Noise::assumed(static_cast<Time>(stratum.mean * count)).spread;
      continue;
    }
    std::vector<Time>& sample = stratum.sample;
    std::ranges::sort(sample);
    const size_t quarter = sample.size() / 4;
    noise.variance += count * stratum.squares / (count - 1);
    noise.spread += count * static_cast<double>(sample[sample.size() - 1 - quarter] - sample[quarter]);
  }
  return all;
}

}  // namespace clprof::analysis
