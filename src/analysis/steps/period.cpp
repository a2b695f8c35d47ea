#include "analysis/steps/period.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

namespace clprof::analysis {
namespace {

using Symbols = std::span<const Symbol>;
using PairCounts = std::unordered_map<uint64_t, size_t>;

constexpr size_t kMostCandidates = 48;
constexpr double kLeastFit = 0.5;
// Fits that differ by less are as good as each other.
constexpr double kSameFit = 0.03;
// A loop that runs this often in each pass of an outer one is the steps of an epoch, not the layers of a
// step.
constexpr size_t kStepsOfEpoch = 100;
constexpr double kLeastFitInEpoch = 0.7;

struct Candidate {
  uint64_t anchor = 0;
  size_t count = 0;
  size_t first = 0;
  size_t last = 0;
  Symbols usual;  // from one anchor to the next
  double fit = 0;
};

// Pairs that occur equally often are likely to be of the same loop, so one stands for them all.
std::vector<uint64_t> likely_anchors(const PairCounts& pairs) {
  struct Class {
    uint64_t pair = UINT64_MAX;
    size_t launches = 0;
  };
  std::map<size_t, Class> by_count;
  for (const auto& [pair, count] : pairs) {
    if (count < 2) continue;
    Class& each = by_count[count];
    each = {std::min(each.pair, pair), each.launches + count};
  }
  std::vector<Class> classes;
  classes.reserve(by_count.size());
  for (const auto& [count, each] : by_count) classes.push_back(each);
  std::ranges::stable_sort(classes, std::greater(), &Class::launches);
  std::vector<uint64_t> anchors(std::min(classes.size(), kMostCandidates));
  for (size_t i = 0; i < anchors.size(); ++i) anchors[i] = classes[i].pair;
  return anchors;
}

uint64_t scrambled(Symbol symbol) {
  const uint64_t product = (symbol + uint64_t{1}) * 0x9e3779b97f4a7c15;
  return (product ^ product >> 29) * 0xbf58476d1ce4e5b9;
}

// Stretches between anchors are alike if they hold the same launches in any order, as threads interleave.
Candidate judge(Symbols symbols, uint64_t anchor) {
  struct Alike {
    Symbols stretch;
    size_t launches = 0;
  };
  std::unordered_map<uint64_t, Alike> stretches;
  Candidate candidate{.anchor = anchor};
  uint64_t content = 0;
  Alike usual;
  Symbols opening;
  for (size_t i = 1; i < symbols.size(); content += scrambled(symbols[i++])) {
    if (pair_of(symbols[i - 1], symbols[i]) != anchor) continue;
    if (candidate.count++ == 0) {
      candidate.first = i;
    } else {
      const Symbols stretch = symbols.subspan(candidate.last, i - candidate.last);
      if (opening.empty()) opening = stretch;
      Alike& alike = stretches.try_emplace(content, Alike{stretch}).first->second;
      alike.launches += stretch.size();
      if (alike.launches > stretch.size() && alike.launches > usual.launches) usual = alike;
    }
    candidate.last = i;
    content = 0;
  }
  if (usual.launches == 0) return candidate;
  const size_t length = usual.stretch.size();
  // Two alike among several are the same layers in two passes of a model, and no loop.
  if (usual.launches == 2 * length && candidate.count > 5) return candidate;
  // The two ends hold one more step, or two if the anchor spans steps; and warm-up may look different.
  const size_t ends = std::min(candidate.first, length) + std::min(symbols.size() - candidate.last, length);
  const size_t warm_up = opening.data() == usual.stretch.data() ? 0 : std::min(opening.size(), length);
  candidate.usual = usual.stretch;
  candidate.fit = static_cast<double>(usual.launches + ends + warm_up) / static_cast<double>(symbols.size());
  return candidate;
}

// Of the loops that fit, the innermost; but a loop of copies only feeds the kernels around it.
const Candidate* choose(const std::vector<Candidate>& candidates) {
  const auto best = std::ranges::max_element(candidates, {}, &Candidate::fit);
  if (best == candidates.end() || best->fit < kLeastFit) return nullptr;
  const auto depth = [](const Candidate& each) {
    return std::pair(std::ranges::any_of(each.usual, is_kernel), SIZE_MAX - each.usual.size());
  };
  const Candidate* chosen = &*best;
  for (const Candidate& each : candidates) {
    const bool fits = each.fit >= std::max(best->fit - kSameFit, kLeastFit) ||
                      (each.fit >= kLeastFitInEpoch && each.count >= kStepsOfEpoch * best->count);
    // An anchor that comes twice in quick succession gives a stretch that is almost the whole step, and no
    // inner loop.
    const bool is_nearly_best =
        4 * each.usual.size() > 3 * best->usual.size() && each.count > best->count + 1;
    if (fits && !is_nearly_best && depth(each) > depth(*chosen)) chosen = &each;
  }
  return chosen;
}

// How far into `usual` a step begins.
size_t boundary_in(Symbols symbols, const Candidate& loop, bool is_whole) {
  const Symbols usual = loop.usual, before = symbols.first(loop.first), after = symbols.subspan(loop.last);
  if (is_whole) return (std::ranges::mismatch(usual, after).in1 - usual.begin()) % usual.size();
  return (usual.rend() - std::mismatch(usual.rbegin(), usual.rend(), before.rbegin(), before.rend()).first) %
         usual.size();
}

// Where the step before `boundary` begins, if the launches there are most of one. Warm-up adds some.
size_t step_before(Symbols symbols, size_t boundary, Symbols usual) {
  constexpr int64_t kStrangersPerMatch = 4;
  std::unordered_map<Symbol, size_t> wanted;
  for (const Symbol symbol : usual) ++wanted[symbol];
  size_t start = boundary, matched = 0;
  int64_t score = 0, best = 0;
  for (size_t i = boundary; i-- > 0 && matched < usual.size();) {
    const auto entry = wanted.find(symbols[i]);
    if (entry == wanted.end() || entry->second == 0) {
      --score;
      continue;
    }
    --entry->second;
    score += kStrangersPerMatch;
    if (3 * ++matched > 2 * usual.size() && score > best) {
      best = score;
      start = i;
    }
  }
  return start;
}

}  // namespace

std::optional<Period> find_period(Symbols symbols, bool is_whole) {
  PairCounts pairs;
  for (size_t i = 1; i < symbols.size(); ++i) ++pairs[pair_of(symbols[i - 1], symbols[i])];
  std::vector<Candidate> candidates;
  for (const uint64_t anchor : likely_anchors(pairs)) candidates.push_back(judge(symbols, anchor));
  const Candidate* const loop = choose(candidates);
  if (!loop || (std::ranges::none_of(loop->usual, is_kernel) && std::ranges::any_of(symbols, is_kernel)))
    return std::nullopt;

  const Symbols usual = loop->usual;
  const size_t length = usual.size(), boundary = boundary_in(symbols, *loop, is_whole);
  const auto pair_at = [&](size_t i) { return pair_of(usual[(i + length - 1) % length], usual[i]); };
  PairCounts in_step;
  for (size_t i = 0; i < length; ++i) ++in_step[pair_at(i)];

  // The nearer the anchor is to the boundary, the less an unusual step can shift it.
  Period period{.length = length,
                .members = {usual.begin(), usual.end()},
                .steps = loop->count,
                .opening = usual[boundary],
                .closing = usual[(boundary + length - 1) % length],
                .fit = loop->fit};
  for (;; ++period.delay) {
    period.anchor = pair_at(boundary - period.delay);
    const bool is_once_a_step = in_step[period.anchor] == 1 && pairs[period.anchor] + 1 >= loop->count &&
                                pairs[period.anchor] <= loop->count + 1;
    if (is_once_a_step || period.delay == boundary) break;
  }
  size_t anchor = 1;
  while (anchor < symbols.size() && pair_of(symbols[anchor - 1], symbols[anchor]) != period.anchor) ++anchor;
  period.first = step_before(symbols, std::min(anchor + period.delay, symbols.size()), usual);
  return period;
}

}  // namespace clprof::analysis
