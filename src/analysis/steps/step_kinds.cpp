#include "analysis/steps/step_kinds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/places.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

// A condition or a loop is known by the first thing in it.
std::string label_of(const Context* branch) {
  while ((branch->kind == Context::Kind::condition || branch->kind == Context::Kind::loop) &&
         !branch->children.empty())
    branch = branch->children.front();
  if (branch->site)
    return branch->site->kind == model::Kind::range ? *branch->site->name : short_name(*branch->site);
  return branch->kind == Context::Kind::line ? std::string(model::file_name(branch->place().source()))
                                             : symbols::plain_name(*branch->frame);
}

std::string listed_unless_in(const std::vector<const Context*>& branches,
                             const std::vector<const Context*>& others, const char* word) {
  constexpr size_t kMostListed = 3;
  std::vector<std::string> labels;
  size_t count = 0;
  for (const Context* branch : branches) {
    if (!std::ranges::binary_search(others, branch->index, {}, &Context::index) && count++ < kMostListed)
      labels.push_back(label_of(branch));
  }
  if (count == 0) return "";
  return fmt::format("{} {}{}", word, fmt::join(labels, ", "), count > kMostListed ? " and more" : "");
}

}  // namespace

void StepKinds::add(const Context& branch) {
  if (std::exchange(last_step_of_.get(branch), step_) != step_) open_.push_back(&branch);
}

uint32_t StepKinds::close() {
  ++step_;
  std::ranges::sort(open_, {}, &Context::index);
  const auto kind = static_cast<uint32_t>(std::ranges::find(known_, open_) - known_.begin());
  if (kind == known_.size() && kind < kMostStepKinds) known_.push_back(open_);
  open_.clear();
  return kind;
}

void StepKinds::describe(std::vector<StepKind>& kinds) const {
  std::erase_if(kinds, [&](const StepKind& each) { return each.number >= known_.size(); });
  for (StepKind& kind : kinds) {
    const Branches &own = known_[kind.number], &usual = known_[kinds.front().number];
    const std::string with = listed_unless_in(own, usual, "with"),
                      without = listed_unless_in(usual, own, "without");
    kind.difference =
        with.empty() || without.empty() ? with + without : fmt::format("{}, and {}", with, without);
  }
}

}  // namespace clprof::analysis
