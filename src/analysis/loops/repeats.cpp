#include "analysis/loops/repeats.hpp"

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <optional>

namespace clprof::analysis {
namespace {

constexpr size_t kMostMarkers = 24;

class RepeatFinder {
 public:
  explicit RepeatFinder(const Sequence& sequence)
      : sequence_(sequence), symbols_(sequence.symbols), counts_(sequence.is_conditional.size()) {
    for (const uint32_t symbol : symbols_) {
      if (symbol != kNoSymbol) ++counts_[symbol];
    }
  }

  std::vector<Repeat> likely_markers() const;
  bool measure(Repeat& repeat) const;
  // How many members come exactly once in each pass.
  size_t support_of(const Repeat& repeat) const {
    size_t support = 0;
    for (size_t symbol = 0; symbol < counts_.size(); ++symbol)
      support += repeat.parts[symbol].is_member && counts_[symbol] == repeat.passes &&
                 !sequence_.is_conditional[symbol];
    return support;
  }

 private:
  bool is_marker(const Repeat& repeat, size_t at) const {
    return symbols_[at] == repeat.marker &&
           (repeat.before_marker == kNoSymbol || (at != 0 && symbols_[at - 1] == repeat.before_marker));
  }
  void find_boundary(Repeat& repeat, size_t first, size_t last, const std::vector<uint32_t>& most) const;

  const Sequence& sequence_;
  std::span<const uint32_t> symbols_;
  std::vector<uint64_t> counts_;
};

// Symbols that come equally often are likely to be of one loop, so the first stands for them all.
std::vector<Repeat> RepeatFinder::likely_markers() const {
  std::map<uint64_t, std::pair<Repeat, uint64_t>> by_count;  // each with the symbols that it stands for
  const auto add = [&](uint32_t before, uint32_t marker, uint64_t count) {
    if (count < 2) return;
    auto& [repeat, weight] = by_count[count];
    if (weight == 0 || std::pair(~before, marker) < std::pair(~repeat.before_marker, repeat.marker))
      repeat = {marker, before, count};
    weight += count;
  };
  for (uint32_t symbol = 0; symbol < counts_.size(); ++symbol) add(kNoSymbol, symbol, counts_[symbol]);
  tsl::robin_pg_map<uint64_t, uint64_t> pairs;
  for (size_t at = 1; at < symbols_.size() && !sequence_.has_source; ++at) {
    if (symbols_[at - 1] != kNoSymbol && symbols_[at] != kNoSymbol)
      ++pairs[uint64_t{symbols_[at - 1]} << 32 | symbols_[at]];
  }
  for (const auto& [pair, count] : pairs) add(pair >> 32, static_cast<uint32_t>(pair), count);

  std::multimap<uint64_t, Repeat, std::greater<>> by_weight;
  for (auto& [count, each] : by_count) by_weight.emplace(each.second, std::move(each.first));
  std::vector<Repeat> markers;
  for (auto& [weight, repeat] : by_weight) {
    if (markers.size() < kMostMarkers) markers.push_back(std::move(repeat));
  }
  return markers;
}

// It looks at the stretches from one marker to the next in the same visit. False unless they are alike.
bool RepeatFinder::measure(Repeat& repeat) const {
  std::vector<uint32_t> presence(counts_.size()), most(counts_.size()), here(counts_.size()), lengths;
  std::vector<uint64_t> inside(counts_.size());
  size_t first = SIZE_MAX, last = 0, open = SIZE_MAX;
  for (size_t at = 0; at < symbols_.size(); ++at) {
    if (symbols_[at] == kNoSymbol) open = SIZE_MAX;
    if (!is_marker(repeat, at)) continue;
    if (open != SIZE_MAX) {
      const std::span stretch = symbols_.subspan(open, at - open);
      for (const uint32_t symbol : stretch) {
        presence[symbol] += ++here[symbol] == 1;
        most[symbol] = std::max(most[symbol], here[symbol]);
        ++inside[symbol];
      }
      for (const uint32_t symbol : stretch) here[symbol] = 0;
      lengths.push_back(static_cast<uint32_t>(stretch.size()));
    }
    first = std::min(first, last = open = at);
  }
  const size_t stretches = lengths.size();
  if (stretches < (sequence_.has_source ? 1 : 2)) return false;

  uint64_t all = 0, of_members = 0, of_core = 0;
  repeat.parts.resize(counts_.size());
  for (size_t symbol = 0; symbol < counts_.size(); ++symbol) {
    const bool is_member = presence[symbol] + (stretches + 6) / 10 >= stretches;
    repeat.parts[symbol] = {is_member, presence[symbol] != 0};
    all += inside[symbol];
    if (!is_member) continue;
    ++repeat.members;
    of_members += inside[symbol];
    of_core += std::min(std::max<uint64_t>((inside[symbol] + 1) / stretches, 1) * stretches, inside[symbol]);
  }
  // A line that only comes twice, as that of a `with` does, is no loop.
  if (sequence_.merges_runs && repeat.members < 2) return false;
  if (!sequence_.has_source) {
    std::ranges::nth_element(lengths, lengths.begin() + static_cast<ptrdiff_t>(stretches / 2));
    const uint64_t usual = lengths[stretches / 2];
    const size_t alike = std::ranges::count_if(
        lengths, [&](uint64_t length) { return length <= 2 * usual && usual <= 2 * length; });
    if (4 * alike < 3 * stretches || 2 * of_members < all) return false;
    repeat.core = static_cast<double>(of_core) / static_cast<double>(of_members);
  }
  find_boundary(repeat, first, last, most);
  return true;
}

// The last pass shows what follows the marker, since set-up often ends as a pass does. If the sequence was
// cut short, the first pass has to show it.
void RepeatFinder::find_boundary(Repeat& repeat, size_t first, size_t last,
                                 const std::vector<uint32_t>& most) const {
  const auto is_inside = [&](size_t at) {
    return symbols_[at] != kNoSymbol && repeat.parts[symbols_[at]].is_inside;
  };
  std::vector<uint32_t> head(counts_.size()), tail(counts_.size());
  for (size_t at = last; at < symbols_.size() && is_inside(at) && tail[symbols_[at]] < most[symbols_[at]];
       ++at) {
    if (!sequence_.is_whole && at != last) break;
    ++tail[symbols_[at]];
  }
  for (repeat.start = first; repeat.start != 0 && is_inside(repeat.start - 1); --repeat.start) {
    const uint32_t symbol = symbols_[repeat.start - 1];
    if (head[symbol] + (repeat.parts[symbol].is_member ? tail[symbol] : 0) == most[symbol]) break;
    ++head[symbol];
  }
  for (size_t symbol = 0; symbol < counts_.size(); ++symbol) {
    Repeat::Part& part = repeat.parts[symbol];
    const uint32_t seen = sequence_.is_whole ? tail[symbol] : most[symbol] - head[symbol];
    const bool only_follows = head[symbol] == 0 && (seen != 0 || !part.is_member);
    // Of those on both sides of the marker, only the first is counted, since warm-up may have more of any.
    const bool is_on_both_sides = part.is_member && seen != 0 && symbol != symbols_[repeat.start];
    part.after_marker = only_follows || is_on_both_sides ? UINT32_MAX : part.is_member ? seen : 0;
  }
}

bool share_a_member(const Repeat& one, const Repeat& other) {
  for (size_t symbol = 0; symbol < one.parts.size(); ++symbol) {
    if (one.parts[symbol].is_member && other.parts[symbol].is_member) return true;
  }
  return false;
}

}  // namespace

bool Repeat::includes(const Repeat& inner) const {
  return std::ranges::equal(parts, inner.parts, [](const Part& ours, const Part& theirs) {
    return ours.is_member || !theirs.is_member;
  });
}

std::vector<Repeat> find_repeats(const Sequence& sequence) {
  const RepeatFinder finder(sequence);
  std::vector<Repeat> found;
  for (Repeat& repeat : finder.likely_markers()) {
    if (!finder.measure(repeat)) continue;
    // Counts that are off by one, because of set-up, give the same members. Most of those have the true
    // count.
    const auto same = std::ranges::find_if(found, [&](const Repeat& other) {
      return other.members == repeat.members && other.includes(repeat);
    });
    const auto merit = [&](const Repeat& each) {
      return std::tuple(finder.support_of(each), each.core, ~each.passes);
    };
    if (same == found.end()) {
      found.push_back(std::move(repeat));
    } else if (merit(repeat) > merit(*same)) {
      *same = std::move(repeat);
    }
  }
  std::ranges::sort(found, std::greater(), &Repeat::passes);
  std::vector<Repeat> nested;
  for (Repeat& repeat : found) {
    const auto fits = [&](const Repeat& inner) {
      return repeat.includes(inner) || !share_a_member(repeat, inner);
    };
    if (std::ranges::all_of(nested, fits)) nested.push_back(std::move(repeat));
  }
  std::ranges::reverse(nested);
  return nested;
}

}  // namespace clprof::analysis
