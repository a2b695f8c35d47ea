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
    if (const model::SourceFile::Line* const line = site.process->line_of(*frame))
      loops += std::ranges::count(line->blocks, log::Block::Kind::loop, &log::Block::kind);
  }
  return loops;
}

bool is_occasional(const model::Site& site) {
  bool is_conditional = false;
  for (const Frame* frame = site.unskipped_frame; frame; frame = frame->caller) {
    const model::SourceFile::Line* const line = site.process->line_of(*frame);
    is_conditional |=
        line && !line->blocks.empty() && line->blocks.back().kind >= log::Block::Kind::condition;
    if (line && std::ranges::count(line->blocks, log::Block::Kind::loop, &log::Block::kind) != 0)
      return is_conditional;
  }
  return false;
}

bool share_a_loop(const model::Site& one, const model::Site& other) {
  const Frame *const own = one.unskipped_frame, *const others_own = other.unskipped_frame;
  if (!own || !others_own) return false;
  if (own == others_own) return true;
  const auto loop_of = [&](const Frame& frame) {
    const model::SourceFile::Line* const line = one.process->line_of(frame);
    if (!line) return 0U;
    const auto loop = std::ranges::find(line->blocks, log::Block::Kind::loop, &log::Block::kind);
    return loop != line->blocks.end() ? loop->line : 0U;
  };
  const std::vector<const Frame*> ours = frames_of(one), theirs = frames_of(other);
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()) && ours[i]->file == theirs[i]->file; ++i) {
    if (loop_of(*ours[i]) != 0 && loop_of(*ours[i]) == loop_of(*theirs[i])) return true;
    if (ours[i] != theirs[i]) break;
  }
  return false;
}

}  // namespace clprof::analysis
