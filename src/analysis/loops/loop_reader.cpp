#include "analysis/loops/loop_reader.hpp"

#include <algorithm>
#include <utility>

namespace clprof::analysis {

void LoopReader::add(const model::Launch& launch) {
  constexpr size_t kMostNewRanges = 8;
  const model::Site& site = *launch.site;
  if (!new_ranges_.empty())
    std::erase_if(new_ranges_, [&](const model::Launch& range) { return range.end <= launch.called; });
  if (site.kind == model::Kind::range) {
    if (new_ranges_.size() < kMostNewRanges) new_ranges_.push_back(launch);
    return;
  }
  // A graph is one launch, however many commands it has.
  const bool is_more_of_call =
      launch.call != 0 ? std::exchange(last_call_, launch.call) == launch.call : site.graph != 0;
  if (is_more_of_call) return pass_on({launch});
  const Context* const context = of_site_.get(site, [&]() -> const Context* {
    const model::Frame* const stack = site.launch_stack ? site.launch_stack : site.stack;
    for (const model::Frame* frame = stack; frame; frame = frame->caller) {
      if (frame->kind == model::FrameKind::backward) return nullptr;
    }
    return &tree_.event(tree_.line_of(stack, *site.process), site);
  });
  if (!context) return pass_on({launch});

  // A range has no stack, so it goes with the first launch in it.
  for (auto range = new_ranges_.begin(); range != new_ranges_.end();) {
    if (range->thread != launch.thread) {
      ++range;
      continue;
    }
    const Context*& own = of_range_[{context->parent, range->site}];
    if (!own) own = &tree_.event(*context->parent, *range->site);
    pass_on({*range, own});
    range = new_ranges_.erase(range);
  }
  pass_on({launch, context});
}

void LoopReader::pass_on(Event event) {
  if (!profile_) {
    held_.push_back(event);
    if (held_.size() == kEventsSearched) search(false);
    return;
  }
  event.context = witnessed(event);
  client_.take(event);
}

void LoopReader::finish(bool is_whole) {
  if (!profile_) search(is_whole);
}

// Threads that run side by side would jumble each other's stacks, so only the busiest is followed. But the
// threads of a pool may take one pass each, and then they always change places at the same launch.
void LoopReader::choose_witnesses() {
  std::map<uint32_t, uint64_t> by_thread;
  std::map<const Context*, uint64_t> changes_at;
  uint64_t placed = 0, with_stack = 0, changes = 0, run = 0;
  const Event* previous = nullptr;
  for (const Event& event : held_) {
    if (!event.context || !log::is_command(event.launch.site->kind)) continue;
    ++placed;
    with_stack += event.context->parent->kind != Context::Kind::root;
    if (previous && previous->launch.thread != event.launch.thread) {
      by_thread[previous->launch.thread] += std::exchange(run, 0);
      ++changes, ++changes_at[event.context];
    }
    ++run;
    previous = &event;
  }
  needs_stack_ = 2 * with_stack > placed;
  if (changes == 0) return;
  by_thread[previous->launch.thread] += run;
  const auto count = [](const auto& each) { return each.second; };
  const bool take_turns = changes >= 3 &&
                          10 * (std::ranges::max_element(changes_at, {}, count)->second + 1) >= 9 * changes &&
                          changes_at.size() < changes;
  if (!take_turns) only_thread_ = std::ranges::max_element(by_thread, {}, count)->first;
}

const Context* LoopReader::witnessed(const Event& event) {
  const Context* const context = event.context;
  if (!context) return nullptr;
  if (goes_by_names_) {
    return by_name_.get(
        *context, [&] { return &tree_.event(tree_.line_of(nullptr, *context->process), *context->site); });
  }
  const bool is_witness = only_thread_.value_or(event.launch.thread) == event.launch.thread &&
                          (!needs_stack_ || context->parent->kind != Context::Kind::root);
  return is_witness ? context : nullptr;
}

const Loop* LoopReader::find_loops_in_held(bool is_whole) {
  constexpr double kLeastShareSearched = 0.01;
  Profile& profile = profile_.emplace(tree_, !only_thread_);
  for (const Event& event : held_) {
    if (const Context* const context = witnessed(event)) profile.add_event(*context);
    if (log::is_command(event.launch.site->kind))
      profile.add_command(*event.launch.site, event.launch.duration);
  }
  profile.add_up();
  loops_ = find_loops(profile, is_whole, is_thorough_ ? 0 : kLeastShareSearched);
  const auto main = std::ranges::find_if(loops_, [&](const Loop& each) {
    return 2 * each.work.commands > profile[profile.root()].work.commands;
  });
  return main != loops_.end() ? &*main : nullptr;
}

// The stacks of a runtime that works through a list of tasks show only its own loop. Then the names may show
// that of the program which it runs.
void LoopReader::search(bool is_whole) {
  choose_witnesses();
  if (const Loop* const main = find_loops_in_held(is_whole); main && main->dispatches && !is_thorough_) {
    const uint64_t tasks = main->passes();
    goes_by_names_ = true;
    const Loop* const by_names = find_loops_in_held(is_whole);
    goes_by_names_ = by_names && 2 * by_names->passes() <= tasks;
    if (!goes_by_names_) find_loops_in_held(is_whole);
  }
  client_.begin(loops_, *profile_);
  for (; !held_.empty(); held_.pop_front()) pass_on(held_.front());
}

}  // namespace clprof::analysis
