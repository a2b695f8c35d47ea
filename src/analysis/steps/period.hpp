// Finds the loop in a sequence of launches.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_set>

namespace clprof::analysis {

// Launches that count as the same have the same symbol.
using Symbol = uint32_t;
constexpr Symbol make_symbol(size_t number, bool is_kernel) {
  return static_cast<Symbol>(2 * number + is_kernel);
}
constexpr bool is_kernel(Symbol symbol) { return symbol % 2 != 0; }

// Two symbols in a row.
constexpr uint64_t pair_of(Symbol first, Symbol second) { return uint64_t{first} << 32 | second; }

struct Period {
  size_t length = 0;  // of the usual step
  size_t first = 0;   // where the first step begins
  // A pair that occurs once in each step. The next step begins `delay` launches after the pair's second.
  uint64_t anchor = 0;
  size_t delay = 0;
  std::unordered_set<Symbol> members;
  size_t steps = 0;
  Symbol opening = 0, closing = 0;  // of the usual step
  double fit = 0;                   // the share of all launches that are in usual steps
};

// None unless most launches repeat. The loop's last pass shows where a step begins, since the first one often
// differs; without `is_whole`, the sequence was cut at some arbitrary point, so the first has to.
std::optional<Period> find_period(std::span<const Symbol> symbols, bool is_whole);

}  // namespace clprof::analysis
