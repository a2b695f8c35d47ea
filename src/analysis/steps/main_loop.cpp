#include "analysis/steps/main_loop.hpp"

#include <algorithm>
#include <cstring>

#include "symbols/source_text.hpp"

namespace clprof::analysis {
namespace {

// A loop that runs this often, and equally often, in each pass of an outer one is the steps of an epoch.
constexpr uint64_t kStepsOfEpoch = 100;

using Keywords = std::initializer_list<const char*>;

bool says(const std::string& text, Keywords words) {
  return std::ranges::any_of(words,
                             [&](const char* word) { return strcasestr(text.c_str(), word) != nullptr; });
}

bool header_says(const Context* header, Keywords words) {
  return header && says(symbols::source_text(header->place(), *header->process), words);
}

// Of several optimizers, the last to step ends the step.
const Context* find_optimizer(const Profile& profile) {
  const Context* found = nullptr;
  const auto merit = [&](const Context* each) {
    return std::pair(profile[*each].events, profile[*each].last);
  };
  for (const Context* leaf : profile.leaves(profile.root())) {
    const bool steps =
        leaf->site->kind == model::Kind::range && leaf->site->name->starts_with("Optimizer.step#");
    if (steps && profile[*leaf].events > 1 && (!found || merit(leaf) > merit(found))) found = leaf;
  }
  return found;
}

// A pass in which the gradients overflow has no step of the optimizer's, so the loop's count is the better
// one if it is near.
MainLoop around_optimizer(const std::vector<Loop>& outermost, const Context& optimizer, uint64_t steps) {
  MainLoop main{.optimizer = &optimizer};
  for (const std::vector<Loop>* loops = &outermost;; loops = &main.loop->inner) {
    const auto around = std::ranges::find_if(*loops, [&](const Loop& each) { return each.holds(optimizer); });
    if (around == loops->end()) return main;
    main.loop = &*around;
    if (around->passes() >= steps && around->passes() <= steps + steps / 4) return {main.loop};
  }
}

// With no stacks, a model's layers look just like steps. A range around each pass may say which they are.
// Otherwise, a step takes data from the host, waits, or has layers of its own.
bool may_be_layers(const Loop& loop, const Profile& profile) {
  constexpr int kFewestKernelsOfLayer = 4;
  if (!loop.is_of_names() || loop.seen_at->kind != Context::Kind::root) return false;
  int kernels = 0;
  bool is_torch = false, is_named_layer = false, meets_host = false;
  for (const Context* child : loop.seen_at->children) {
    if (!child->site || !loop.is_member(*child)) continue;
    const model::Site& site = *child->site;
    if (site.kind == model::Kind::range && profile[*child].events <= loop.passes() + 1) {
      if (says(*site.name, {"step", "iter"})) return false;
      is_named_layer |= says(*site.name, {"layer", "block"});
    }
    meets_host |= site.graph != 0 || site.kind == model::Kind::sync || site.kind == model::Kind::copy_h2d ||
                  site.kind == model::Kind::copy_d2h;
    kernels += site.kind == model::Kind::kernel;
    is_torch |= (site.operators && site.operators->starts_with("aten::")) || says(*site.name, {"at::native"});
  }
  return is_named_layer || (is_torch && !meets_host && kernels >= kFewestKernelsOfLayer &&
                            std::ranges::none_of(loop.inner, &Loop::is_of_names));
}

// Uploading a model's weights can be most of a short run.
bool is_upload(const Loop& loop, const Profile& profile) {
  const auto is_other_command = [&](const Context* leaf) {
    return log::is_command(leaf->site->kind) && leaf->site->kind != model::Kind::copy_h2d &&
           loop.holds(*leaf);
  };
  const auto is_later_kernel = [&](const Context* leaf) {
    return leaf->site->kind == model::Kind::kernel && profile[*leaf].last > profile[loop.marker()].last;
  };
  return std::ranges::none_of(profile.leaves(*loop.scope), is_other_command) &&
         std::ranges::any_of(profile.leaves(profile.root()), is_later_kernel);
}

const Loop* heaviest(const std::vector<Loop>& loops, const Load& whole, const Profile& profile) {
  const auto weight = [&](const Loop& each) {
    return static_cast<double>(each.work.commands) /
               static_cast<double>(std::max<uint64_t>(whole.commands, 1)) +
           each.work.time / std::max(whole.time, 1.0);
  };
  const Loop* found = nullptr;
  for (const Loop& loop : loops) {
    if ((!found || weight(loop) > weight(*found)) && !is_upload(loop, profile)) found = &loop;
  }
  return found;
}

bool is_epoch(const Loop& outer, const Loop& inner, const Profile& profile) {
  if (inner.is_layers || inner.dispatches || inner.work.share_of(outer.work) < 0.5 ||
      inner.passes() < 2 * outer.passes() || may_be_layers(inner, profile))
    return false;
  if (2 * inner.work.in_modules > inner.work.commands || (outer.passes() < 3 && !outer.header)) return true;
  if (3 * inner.work.time < outer.work.time)
    return false;  // many small copies only feed the kernels around them
  // A solver takes as many iterations as it needs, and an epoch as many steps as it is given.
  const Keywords step_words{"step", "frame", "batch"};
  if (inner.passes() % outer.passes() != 0 ||
      (header_says(outer.header, step_words) && !header_says(outer.header, {"epoch"})))
    return false;
  const bool is_in_same_file =
      outer.header && inner.header && outer.header->frame->file == inner.header->frame->file;
  return inner.passes() >= kStepsOfEpoch * outer.passes() || outer.passes() < 3 ||
         header_says(outer.header, {"epoch", "repeat", "trial"}) ||
         (is_in_same_file && header_says(inner.header, step_words));
}

}  // namespace

MainLoop choose_main_loop(const std::vector<Loop>& outermost, const Profile& profile) {
  if (const Context* const optimizer = find_optimizer(profile))
    return around_optimizer(outermost, *optimizer, profile[*optimizer].events);

  Load whole = profile[profile.root()].work;
  for (const Loop& loop : outermost) {
    if (is_upload(loop, profile))
      whole = {whole.commands - loop.work.commands, 0, whole.time - loop.work.time};
  }
  const Loop* loop = heaviest(outermost, whole, profile);
  if (!loop) return {.doubt = outermost.empty() ? "the launches do not repeat" : "only uploads repeat"};
  // Tuning may launch more than the loop that it is for, which then ends the run.
  const bool comes_last = profile[loop->marker()].last >= profile.size() - profile.size() / 10;
  if (loop->work.share_of(whole) < (comes_last && loop->header ? 0.25 : 0.5)) return {};
  if (loop->is_layers) return {.doubt = "this is one pass through a model"};
  if (may_be_layers(*loop, profile)) return {.doubt = "with no stacks, what repeats may be a model's layers"};
  for (const Loop* inner = nullptr;
       (inner = heaviest(loop->inner, loop->work, profile)) && is_epoch(*loop, *inner, profile);)
    loop = inner;
  if (header_says(loop->uncounted, {"step"}) && !header_says(loop->uncounted, {"epoch"}) &&
      !header_says(loop->header, {"step"}))
    return {.doubt = "the main loop holds only another loop, so its passes cannot be told apart"};
  return {loop};
}

}  // namespace clprof::analysis
