#include "analysis/host/stack_slices.hpp"

#include <fmt/core.h>
#include <span>

#include "symbols/names.hpp"

namespace clprof::analysis {

const std::vector<model::HostCall>& StackSlices::add(const model::HostSample& sample,
                                                     const model::Model& model) {
  ended_.clear();
  const std::pair thread(sample.stack->process->index, sample.thread);
  Open& open = threads_[thread];
  const Path& path = path_of(sample, model);
  const auto changed = std::ranges::mismatch(open.slices, path, {}, &model::HostCall::site).in1;
  close(open, open.end == sample.start ? changed - open.slices.begin() : 0);
  for (size_t depth = open.slices.size(); depth < path.size(); ++depth)
    open.slices.push_back({.site = path[depth], .thread = sample.thread, .start = sample.start});
  open.end = sample.end;
  if (sample.is_last) {
    close(open, 0);
    threads_.erase(thread);
  }
  return ended_;
}

void StackSlices::close(Open& open, size_t depth) {
  // What is still open holds those that have just ended, so it goes before them.
  const auto first =
      ended_.insert(ended_.begin(), open.slices.begin() + static_cast<ptrdiff_t>(depth), open.slices.end());
  for (model::HostCall& slice : std::span(first, open.slices.size() - depth)) slice.end = open.end;
  std::erase_if(ended_, [](const model::HostCall& slice) { return slice.end <= slice.start; });
  open.slices.resize(depth);
}

const StackSlices::Path& StackSlices::path_of(const model::HostSample& sample, const model::Model& model) {
  const model::HostStack& stack = *sample.stack;
  const auto [entry, is_new] = paths_.try_emplace({stack.index, sample.state});
  Path& path = entry->second;
  if (!is_new || !stack.innermost) return path;
  std::vector<const model::Frame*> frames = stack.own_frames;
  if (frames_ == Frames::all) {
    frames.clear();
    for (const model::Frame* frame = stack.innermost; frame; frame = frame->caller) frames.push_back(frame);
    std::ranges::reverse(frames);
  }
  frames.resize(std::min(frames.size(), deepest_ - 2));
  const auto descend = [&](std::string_view name, const model::Frame* frame) {
    model::Site* const site = site_below(path, *stack.process, name, frame, model);
    return path.push_back(site), site;
  };
  for (const model::Frame* frame : frames) descend(symbols::plain_name(*frame), frame);
  if (frames_ == Frames::own && stack.library_call) descend(*stack.library_call, nullptr);
  if (sample.state != model::ThreadState::running)
    descend(fmt::format("({})", model::in_words(sample.state)), nullptr)->blocking = true;
  return path;
}

// A slice spans many of its function's lines, so its own is the first.
model::Site* StackSlices::site_below(const Path& path, const model::Process& process, std::string_view name,
                                     const model::Frame* frame, const model::Model& model) {
  const std::string* const kept_name = &*names_.emplace(name).first;
  const void* const parent = path.empty() ? static_cast<const void*>(&process) : path.back();
  model::Site*& site =
      children_[{parent, kept_name, frame ? frame->file : nullptr, frame ? frame->first_line : 0}];
  if (site) return site;
  if (frame) definitions_.emplace_back(*frame).line = frame->first_line;
  return site = &sites_.emplace_back(model::Site{.index = model.sites.size() + sites_.size(),
                                                 .kind = model::Kind::host_stack,
                                                 .process = &process,
                                                 .call = &*names_.begin(),
                                                 .name = kept_name,
                                                 .symbol = kept_name,
                                                 .users_frame = frame ? &definitions_.back() : nullptr});
}

}  // namespace clprof::analysis
