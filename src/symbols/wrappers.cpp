#include "symbols/wrappers.hpp"

#include <algorithm>

#include "symbols/owners.hpp"

namespace clprof::symbols {
namespace {

using model::Frame;
using Work = std::set<const std::string*>;

constexpr size_t kDeepestWrapper = 6, kMostCallers = 64;

// An operator picks its kernels by its inputs' sizes, so it is the operator that the caller has asked for.
const std::string* work_of(const model::Site& site) {
  const std::string* work = site.kind == model::Kind::kernel ? site.name : site.call;
  for (const Frame* frame = site.stack; frame; frame = frame->caller) {
    if (frame->kind == model::FrameKind::operation) work = frame->function;
  }
  return work;
}

bool differ_wholly(const Work& some, const Work& others) {
  return std::ranges::none_of(some, [&](const std::string* work) { return others.contains(work); });
}

}  // namespace

// The same line of a PyTorch module does other work in each layer, and is the user's all the same.
void Wrappers::add(const model::Site& site, Frames own, Frames library) {
  kernel_sites_ += site.kind == model::Kind::kernel;
  if (site.module || site.backward) return;
  add_lines(site, own);
  add_lines(site, library);
}

void Wrappers::add_lines(const model::Site& site, Frames frames) {
  const std::string* const work = work_of(site);
  for (size_t i = 0; i + 1 < frames.size() && i < kDeepestWrapper; ++i) {
    Line& line = lines_[{frames[i]->file, frames[i]->line}];
    line.first_line = frames[i]->first_line;
    if (line.work_by_caller.size() < kMostCallers || line.work_by_caller.contains(frames[i + 1]))
      line.work_by_caller[frames[i + 1]].insert(work);
    if (site.kind != model::Kind::kernel || site.operators || i != 0) continue;
    ++line.kernel_sites;
    line.callers.emplace(frames[i + 1]->file, frames[i + 1]->line);
  }
}

// Either its callers decide what it launches, or it is the one way in which they launch anything.
void Wrappers::judge() {
  for (const auto& [where, line] : lines_) {
    bool wraps = line.kernel_sites == kernel_sites_ && line.callers.size() > 1;
    for (auto one = line.work_by_caller.begin(); !wraps && one != line.work_by_caller.end(); ++one)
      wraps = std::any_of(line.work_by_caller.begin(), one,
                          [&](const auto& other) { return differ_wholly(one->second, other.second); });
    if (!wraps || where.second == 0) continue;
    wrapping_lines_.insert(where);
    wrapping_functions_.emplace(where.first, line.first_line);
  }
  lines_.clear();
}

// A wrapper may also wait for what it has launched, or build it first.
size_t Wrappers::first_telling(const model::Site& site, Frames frames) const {
  const auto tells = [&](const Frame* frame) {
    return !is_pass_through(*frame, process_) &&
           !(log::is_command(site.kind) ? wrapping_lines_.contains({frame->file, frame->line})
                                        : wrapping_functions_.contains({frame->file, frame->first_line}));
  };
  return std::find_if(frames.begin(), frames.end() - 1, tells) - frames.begin();
}

}  // namespace clprof::symbols
