#include "analysis/compare/noise.hpp"

#include <algorithm>

namespace clprof::analysis {

constexpr size_t kSampleSize = 128;
constexpr size_t kMostBatches = 16;

void NoiseMeter::Stratum::add_to_batch(double duration) {
  if (count == kMostBatches * batch_size) {
    for (size_t i = 0; i < kMostBatches / 2; ++i) batches[i] = batches[2 * i] + batches[2 * i + 1];
    batches.resize(kMostBatches / 2);
    batch_size *= 2;
  }
  if (count % batch_size == 0) batches.push_back(0);
  batches.back() += duration;
}

// Slow commands come in spells, which single durations do not show, but batches of them do.
double NoiseMeter::Stratum::variance_of_total() const {
  const size_t whole = count / batch_size;
  const auto size = static_cast<double>(batch_size), all = static_cast<double>(count);
  double batch_squares = 0;
  for (size_t i = 0; i < whole; ++i) batch_squares += (batches[i] - size * mean) * (batches[i] - size * mean);
  return all * std::max(squares / (all - 1), batch_squares / static_cast<double>(whole - 1) / size);
}

void NoiseMeter::command(const model::Command& command) {
  if (command.status != model::Status::ok) return;
  const std::string* const ranges = grouping_.uses_ranges ? command.ranges : nullptr;
  Stratum*& last = last_of_site_.get(*command.site);
  if (!last || (grouping_.uses_ranges && last->example.ranges != ranges))
    last = &strata_.try_emplace({command.site->index, ranges}, Stratum{command}).first->second;

  Stratum& stratum = *last;
  const auto duration = static_cast<double>(command.duration);
  stratum.add_to_batch(duration);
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
    noise.variance += stratum.variance_of_total();
    noise.spread += count * static_cast<double>(sample[sample.size() - 1 - quarter] - sample[quarter]);
  }
  return all;
}

}  // namespace clprof::analysis
