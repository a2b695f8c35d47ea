// Finds what repeats in a sequence: the lines of a function, or failing those the names of kernels.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clprof::analysis {

// Symbols are numbered from 0. This one parts two visits of the function.
inline constexpr uint32_t kNoSymbol = UINT32_MAX;

struct Repeat {
  struct Part {
    bool is_member = false;  // nearly every pass has it
    bool is_inside = false;  // some pass does
    // How often it may follow the marker before it belongs to the next pass.
    uint32_t after_marker = 0;
  };

  // It comes once in each pass. Where no symbol does, it counts only after `before_marker`.
  uint32_t marker = 0;
  uint32_t before_marker = kNoSymbol;
  uint64_t passes = 0;
  uint32_t members = 0;
  double core = 1;   // the share of the members' symbols that an equal number in each pass accounts for
  size_t start = 0;  // of the first pass, in the sequence
  std::vector<Part> parts;  // by symbol

  bool includes(const Repeat& inner) const;
};

struct Sequence {
  std::vector<uint32_t> symbols;
  std::vector<bool> is_conditional;  // by symbol
  bool has_source = false;           // then passes need not be alike, and two are enough
  bool merges_runs = false;          // a symbol never follows itself
  bool is_whole = true;              // so its last pass is too
};

// Any two are nested or have no member in common. Each comes before those that it includes.
std::vector<Repeat> find_repeats(const Sequence& sequence);

}  // namespace clprof::analysis
