#include "stacks/stack_tree.hpp"

#include <map>

#include "core/basics/clock.hpp"
#include "core/basics/per_process.hpp"
#include "sources/sources.hpp"
#include "unwind/modules.hpp"

namespace clprof::shim::stacks {
namespace {

// Past this the tree starts afresh, and frames that come again are written again.
constexpr size_t kMaxNodes = 1 << 16;

struct Tree {
  std::map<std::pair<std::string, std::string>, uint32_t> modules;  // by path and build id
  std::map<std::pair<uint32_t, Frame>, uint32_t> nodes;
};
CLPROF_PER_PROCESS Lazy<Guarded<Tree>> tree;

SampledStack define_frames(Session& session, uint32_t parent, std::span<const Frame> frames,
                           bool is_of_call) {
  auto& [mutex, state] = tree.get();
  const std::lock_guard lock(mutex);
  if (state.nodes.size() > kMaxNodes) state.nodes.clear();
  for (const Frame& frame : frames) {
    uint32_t& id = state.nodes[{parent, frame}];
    if (id == 0 && (is_of_call || session.file().has_room_for_names(log::LogFile::Share::samples))) {
      id = session.define(log::FrameRecord{.parent = parent,
                                           .kind = frame.kind,
                                           .line = frame.line,
                                           .first_line = frame.first_line,
                                           .module = frame.module,
                                           .address = frame.address,
                                           .flops = frame.flops,
                                           .thread = frame.thread,
                                           .sleep = frame.sleep},
                          {frame.function, frame.file, frame.shapes, frame.model, frame.class_name});
    }
    if (id == 0) return {parent, false};  // the log has no room for it
    if (frame.kind == log::FrameKind::python && frame.file) want_source(frame.file, frame.line);
    parent = id;
  }
  return {parent};
}

}  // namespace

Frame native_frame(Session& session, const void* address) {
  const auto module = module_at(address);
  if (!module) return {.address = reinterpret_cast<uintptr_t>(address)};
  auto& [mutex, state] = tree.get();
  const std::lock_guard lock(mutex);
  uint32_t& id = state.modules[{module->path, module->build_id}];
  if (id == 0) {
    id = session.define(log::ModuleRecord{
        .path = module->path, .build_id = module->build_id, .seen_at = now(CLOCK_REALTIME)});
  }
  return {.module = id, .address = reinterpret_cast<uintptr_t>(address) - module->bias};
}

uint32_t define_stack(Session& session, uint32_t parent, std::span<const Frame> frames) {
  const auto [id, is_whole] = define_frames(session, parent, frames, true);
  return is_whole ? id : 0;
}

SampledStack define_sampled_stack(Session& session, std::span<const Frame> frames) {
  return define_frames(session, 0, frames, false);
}

}  // namespace clprof::shim::stacks
