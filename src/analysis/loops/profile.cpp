#include "analysis/loops/profile.hpp"

namespace clprof::analysis {

void Profile::add_event(const Context& event) {
  if (!has(event)) tallies_.resize(tree_.size());
  Tally& tally = tallies_[event.index];
  ++tally.events;
  tally.first = std::min(tally.first, tally.last = events_.size());
  events_.push_back(static_cast<uint32_t>(event.index));
}

void Profile::add_command(const model::Site& site, model::Time duration) {
  if (events_.empty()) return;
  tallies_[events_.back()].work.add(
      {1, site.module != nullptr, static_cast<double>(std::max<model::Time>(duration, 0))});
  if (!site.module || site.backward) return;
  is_site_counted_.resize(std::max(is_site_counted_.size(), site.index + 1));
  if (is_site_counted_[site.index]) return;
  is_site_counted_[site.index] = true;
  const Context* context = &tree_[events_.back()];
  for (const model::Frame* frame = site.stack; frame; frame = frame->caller) {
    if (!frame->module) continue;
    context = context->parent->nearest([](const Context& each) { return each.is_module(); });
    if (!context) return;
    tallies_[context->index].modules += instances_.emplace(context, frame->module).second;
  }
}

// A context is made after its parent, so neither pass needs to recurse.
void Profile::add_up() {
  tallies_.resize(tree_.size());
  for (size_t index = tallies_.size(); index-- > 1;) {
    Tally &own = tallies_[index], &outer = tallies_[tree_[index].parent->index];
    own.leaves_until += tree_[index].kind == Context::Kind::event && own.events != 0;
    outer.work.add(own.work);
    outer.events += own.events;
    outer.first = std::min(outer.first, own.first);
    outer.last = std::max(outer.last, own.last);
    outer.leaves_until += own.leaves_until;
  }
  leaves_.resize(tallies_[0].leaves_until);
  for (size_t index = 0; index < tallies_.size(); ++index) {
    size_t next = tallies_[index].leaves_from;
    if (tree_[index].kind == Context::Kind::event && tallies_[index].events != 0)
      leaves_[next] = &tree_[index];
    for (const Context* child : tree_[index].children) {
      tallies_[child->index].leaves_from = next;
      next = tallies_[child->index].leaves_until += next;
    }
  }
}

}  // namespace clprof::analysis
