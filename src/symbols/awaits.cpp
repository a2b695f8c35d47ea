#include "symbols/awaits.hpp"

#include <algorithm>

#include "symbols/owners.hpp"

namespace clprof::symbols {

using log::Block;
using model::Frame;

bool is_idle_event_loop(const Frame& frame) {
  return bare_name(frame) == "select" && frame.caller &&
         frame.caller->file->ends_with("asyncio/base_events.py");
}

void Awaits::add(std::span<const Frame* const> frames) {
  for (const Frame* frame : frames) {
    if (!launching_lines_.emplace(frame->file, frame->line).second) continue;
    const model::SourceFile::Line* const line = process_.line_of(*frame);
    if (line && !line->blocks.empty() && line->blocks[0].kind == Block::Kind::function)
      functions_.try_emplace({frame->file, line->blocks[0].line}, frame);
  }
}

// An await that launches go through only passes on what happens inside it. One that is in no loop may be long
// over, as in a server's handler while the next request is awaited.
const Frame* Awaits::find_only_one(model::Model& model) const {
  std::optional<Frame> found;
  bool is_in_loop = false;
  for (const auto& [path, file] : process_.source_files) {
    for (const auto& [number, line] : file.lines) {
      if (line.blocks.empty() || line.text->find("await ") == std::string::npos ||
          launching_lines_.contains({path, number}))
        continue;
      const auto function = functions_.find({path, line.blocks[0].line});
      if (function == functions_.end()) continue;
      if (found) return nullptr;
      found.emplace(*function->second).line = number;
      is_in_loop = std::ranges::count(line.blocks, Block::Kind::loop, &Block::kind) != 0;
    }
  }
  return found && is_in_loop ? &model.frames.emplace_back(*found) : nullptr;
}

const Frame* Awaits::only_one_below(const Frame& starter, model::Model& model) {
  if (!only_one_) only_one_ = find_only_one(model);
  for (const Frame* frame = *only_one_; frame; frame = frame->caller) {
    if (frame->file == starter.file && frame->line == starter.line) return *only_one_;
  }
  return nullptr;
}

}  // namespace clprof::symbols
