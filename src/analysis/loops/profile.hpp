// How often, and with how much work, a run came to each of its contexts.
#pragma once

#include <span>

#include "analysis/loops/context_tree.hpp"

namespace clprof::analysis {

struct Load {
  uint64_t commands = 0;
  uint64_t in_modules = 0;  // the commands that PyTorch's modules launched
  double time = 0;          // on the device

  void add(const Load& more) {
    commands += more.commands;
    in_modules += more.in_modules;
    time += more.time;
  }
  // By commands or by time, whichever is the larger.
  double share_of(const Load& whole) const {
    return std::max(
        static_cast<double>(commands) / static_cast<double>(std::max<uint64_t>(whole.commands, 1)),
        time / std::max(whole.time, 1.0));
  }
};

class Profile {
 public:
  // Of a context with all that lies below it. Events are numbered in their order.
  struct Tally {
    Load work;
    uint64_t events = 0;
    size_t first = SIZE_MAX;
    size_t last = 0;
    size_t modules = 0;  // the instances of a module's class
    // Its events' contexts, among `leaves`.
    size_t leaves_from = 0;
    size_t leaves_until = 0;
  };

  Profile(const ContextTree& tree, bool has_all_threads)
      : tree_(tree), has_all_threads_(has_all_threads), tallies_(tree.size()) {}

  void add_event(const Context& event);
  // To the latest event, which has launched it or come before it.
  void add_command(const model::Site& site, model::Time duration);
  // Call once, after those.
  void add_up();

  bool has_all_threads() const { return has_all_threads_; }
  const Context& root() const { return tree_.root(); }
  const Tally& operator[](const Context& context) const { return tallies_[context.index]; }
  // False for a context that the run came to only later.
  bool has(const Context& context) const { return context.index < tallies_.size(); }
  size_t size() const { return events_.size(); }
  const Context& event(size_t number) const { return tree_[events_[number]]; }
  // The contexts of the events below one.
  std::span<const Context* const> leaves(const Context& context) const {
    const Tally& tally = (*this)[context];
    return std::span(leaves_).subspan(tally.leaves_from, tally.leaves_until - tally.leaves_from);
  }

 private:
  const ContextTree& tree_;
  bool has_all_threads_;
  std::vector<Tally> tallies_;
  std::vector<uint32_t> events_;
  std::vector<const Context*> leaves_;
  std::vector<bool> is_site_counted_;
  std::set<std::pair<const Context*, const model::TorchModule*>> instances_;
};

}  // namespace clprof::analysis
