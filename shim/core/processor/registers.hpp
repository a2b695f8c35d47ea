// What unwinding another thread's stack needs to know of the processor.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace clprof::shim::processor {

// Zero where one is not known.
struct Registers {
  uintptr_t instruction = 0;
  uintptr_t stack_pointer = 0;
  uintptr_t frame_pointer = 0;
  uintptr_t link = 0;  // the return address, where a call leaves that in a register
};

// The columns are DWARF's numbers. The mask is perf's, which gives the registers in the order of their bits.
#if defined(__x86_64__)
inline constexpr int kFramePointerColumn = 6, kStackPointerColumn = 7;
inline constexpr uint64_t kSampledRegisters = 0b111 << 6;
inline Registers from_sampled(const uint64_t* values) { return {values[2], values[1], values[0]}; }
inline uintptr_t without_signature(uintptr_t address) { return address; }
#elif defined(__aarch64__)
inline constexpr int kFramePointerColumn = 29, kStackPointerColumn = 31;
inline constexpr uint64_t kSampledRegisters = uint64_t{0b1111} << 29;
inline Registers from_sampled(const uint64_t* values) { return {values[3], values[2], values[0], values[1]}; }
inline uintptr_t without_signature(uintptr_t address) { return address << 16 >> 16; }
#endif

// How far the stack pointer lies below the frame pointer, by the code that follows the setting of that. It is
// known only for the plain form that compilers write without optimization.
using Prologue = std::array<uint8_t, 24>;
std::optional<uintptr_t> frame_size_by_prologue(const Prologue& code);

}  // namespace clprof::shim::processor
