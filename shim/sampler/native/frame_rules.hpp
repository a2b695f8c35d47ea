// Reads a library's .eh_frame, for a thread that unwinds another's stack. libgcc and libunwind would read the
// tables in place, while the library may be unloaded.
#pragma once

#include <optional>

#include "core/linking/loaded_library.hpp"
#include "sampler/own_memory.hpp"

namespace clprof::shim::sampler {

// How to get from one instruction's frame to its caller's. The frame's base is the caller's stack pointer.
struct FrameRule {
  enum class Base : uint8_t { unknown, stack_pointer, frame_pointer, saved_at_frame_pointer };
  struct Saved {
    enum class Where : uint8_t { in_register, at_base, at_frame_pointer, nowhere };
    Where where = Where::in_register;
    int32_t offset = 0;
  };

  Base base = Base::unknown;
  int32_t offset = 0;
  Saved return_address, frame_pointer;
  uintptr_t frame_pointer_set_at = 0;  // the instruction from which the base is found by the frame pointer
};

// None if the library has no entry for the address.
std::optional<FrameRule> frame_rule_at(uintptr_t address, const LoadedLibrary& library, OwnMemory& memory);

}  // namespace clprof::shim::sampler
