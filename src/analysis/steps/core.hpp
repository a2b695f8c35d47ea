// Finds a loop in which a few steps launch more than the others.
#pragma once

#include <unordered_map>

#include "analysis/steps/period.hpp"

namespace clprof::analysis {

// What every step launches, whatever some of them add.
struct Core {
  std::unordered_map<Symbol, size_t> counts;
  size_t length = 0;
  size_t steps = 0;
  bool has_extras = false;             // that recur
  Symbol marker = 0;                   // once in each step
  size_t first = 0;                    // where the first step begins
  std::unordered_set<Symbol> leading;  // extras that come before their step's core, and not after it
};

// None unless it is most of the launches, and each extra is in at most a third of the steps.
std::optional<Core> find_core(std::span<const Symbol> symbols);

// Tells where each step begins: with the first launch of the core after a whole one.
class CoreFollower {
 public:
  explicit CoreFollower(Core core) : core_(std::move(core)) {}

  bool begins_step(Symbol symbol);
  // How much of the core the step has had.
  size_t found() const { return found_; }
  size_t length() const { return core_.length; }

 private:
  Core core_;
  size_t index_ = 0;
  std::unordered_map<Symbol, size_t> seen_;
  size_t found_ = 0;
};

}  // namespace clprof::analysis
