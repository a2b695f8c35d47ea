// Where Python's frames stand among the native ones.
#pragma once

#include <span>

#include "python/python.hpp"

namespace clprof::shim::stacks {

// For each Python frame: how many of the native frames lie inside it. Those are return addresses of the
// calling thread. Both are innermost first.
std::vector<size_t> native_frames_inside(const Python& python, std::span<const Frame> frames,
                                         std::span<const void* const> native);

}  // namespace clprof::shim::stacks
