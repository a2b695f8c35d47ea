#pragma once

#include <atomic>
#include <cstdint>

#include "core/basics/hashing.hpp"
#include "log/records.hpp"

namespace clprof::shim {

// One level of a stack, as the log has it. Text is interned.
struct Frame {
  log::FrameKind kind = log::FrameKind::native;
  log::Sleep sleep = log::Sleep::unknown;
  const char* function = nullptr;
  const char* file = nullptr;
  uint32_t line = 0;
  uint32_t first_line = 0;
  uint32_t module = 0;
  uint64_t address = 0;
  const char* shapes = nullptr;
  uint64_t flops = 0;
  uint32_t thread = 0;
  const char* model = nullptr;
  const char* class_name = nullptr;
  // Only until the stack is put in order: an address in the native frame that runs this Python one,
  // from 3.11.
  uintptr_t entry = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the zero that it sees is the compiler's own
  auto operator<=>(const Frame&) const = default;
};

// Raised when an address may have come to mean something else. It outdates every remembered stack.
inline constinit std::atomic<uint64_t> address_epoch = 1;

inline uint64_t mix(uint64_t hash, uint64_t value) {
  const unsigned __int128 product = static_cast<unsigned __int128>(hash ^ value) * kHashMultiplier;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace clprof::shim
