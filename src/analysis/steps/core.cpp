#include "analysis/steps/core.hpp"

#include <algorithm>
#include <map>

namespace clprof::analysis {
namespace {

using SymbolCounts = std::unordered_map<Symbol, size_t>;

constexpr size_t kFewestSteps = 6, kMostMarkersTried = 16;

size_t count_in(const SymbolCounts& counts, Symbol symbol) {
  const auto found = counts.find(symbol);
  return found != counts.end() ? found->second : 0;
}

bool fits(std::span<const Symbol> symbols, Core& core) {
  SymbolCounts stretch, steps_with_extra;
  size_t whole = 0, found = 0;
  for (auto each = std::ranges::find(symbols, core.marker); each != symbols.end(); ++each) {
    if (*each == core.marker) {
      whole += found == core.length;
      stretch.clear();
      found = 0;
    }
    const size_t seen = ++stretch[*each], usual = count_in(core.counts, *each);
    found += seen <= usual;
    if (seen == usual + 1 && ++steps_with_extra[*each] > core.steps / 3 + 1) return false;
  }
  core.has_extras = std::ranges::any_of(steps_with_extra, [](const auto& each) { return each.second > 2; });
  return 10 * whole >= 9 * (core.steps - 1);
}

void find_first_step(std::span<const Symbol> symbols, const SymbolCounts& all, Core& core) {
  SymbolCounts seen;
  core.first = std::ranges::find(symbols, core.marker) - symbols.begin();
  for (size_t i = core.first; i-- != 0 && count_in(all, symbols[i]) > 2;) {
    const size_t usual = count_in(core.counts, symbols[i]);
    if (usual != 0 && ++seen[symbols[i]] > usual) break;
    if (usual == 0) core.leading.insert(symbols[i]);
    core.first = i;
  }
}

}  // namespace

std::optional<Core> find_core(std::span<const Symbol> symbols) {
  SymbolCounts all;
  for (const Symbol symbol : symbols) ++all[symbol];
  // Symbols that occur equally often stand for each other.
  std::map<size_t, Symbol, std::greater<>> markers;
  for (const Symbol symbol : symbols) markers.try_emplace(all[symbol], symbol);
  size_t tried = 0;
  for (const auto& [steps, marker] : markers) {
    if (steps < kFewestSteps) break;
    Core core{.steps = steps, .marker = marker};
    for (const auto& [symbol, count] : all) {
      // The first or the last step may lack one.
      if (const size_t each = (count + 1) / steps; each != 0) core.length += core.counts[symbol] = each;
    }
    const bool has_kernel =
        std::ranges::any_of(core.counts, [](const auto& each) { return is_kernel(each.first); });
    if (!has_kernel || 3 * core.length * steps < 2 * symbols.size()) continue;
    if (++tried > kMostMarkersTried) break;
    if (!fits(symbols, core)) continue;
    find_first_step(symbols, all, core);
    return core;
  }
  return std::nullopt;
}

bool CoreFollower::begins_step(Symbol symbol) {
  const size_t index = index_++, usual = count_in(core_.counts, symbol);
  if (index < core_.first) return false;
  const bool begins = index == core_.first ||
                      (found_ == core_.length && (usual != 0 || core_.leading.contains(symbol))) ||
                      (symbol == core_.marker && seen_.contains(symbol));
  if (begins) {
    seen_.clear();
    found_ = 0;
  }
  found_ += usual != 0 && ++seen_[symbol] <= usual;
  return begins;
}

}  // namespace clprof::analysis
