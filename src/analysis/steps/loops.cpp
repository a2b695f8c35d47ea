#include "analysis/steps/loops.hpp"

#include <algorithm>

namespace clprof::analysis {

using model::Frame;

std::vector<const Frame*> frames_of(const model::Site& site) {
  std::vector<const Frame*> frames;
  for (const Frame* frame = site.stack; frame; frame = frame->caller) frames.push_back(frame);
  std::ranges::reverse(frames);
  return frames;
}

uint32_t loops_around(const model::Site& site) {
  uint32_t loops = 0;
  for (const Frame* frame = site.unskipped_frame; frame; frame = frame->caller) {
    if (const model::SourceFile::Line* const line = site.process->line_of(*frame)) loops += line->loops;
  }
  return loops;
}

bool is_occasional(const model::Site& site) {
  bool is_conditional = false;
  for (const Frame* frame = site.unskipped_frame; frame; frame = frame->caller) {
    const model::SourceFile::Line* const line = site.process->line_of(*frame);
    is_conditional |= line && line->is_conditional;
    if (line && line->loops != 0) return is_conditional;
  }
  return false;
}

bool share_a_loop(const model::Site& one, const model::Site& other) {
  const Frame *const own = one.unskipped_frame, *const others_own = other.unskipped_frame;
  if (!own || !others_own) return false;
  if (own == others_own) return true;
  const auto loop_of = [&](const Frame& frame) {
    const model::SourceFile::Line* const line = one.process->line_of(frame);
    return line ? line->loop : 0;
  };
  const std::vector<const Frame*> ours = frames_of(one), theirs = frames_of(other);
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()) && ours[i]->file == theirs[i]->file; ++i) {
    if (loop_of(*ours[i]) != 0 && loop_of(*ours[i]) == loop_of(*theirs[i])) return true;
    if (ours[i] != theirs[i]) break;
  }
  return false;
}

}  // namespace clprof::analysis
