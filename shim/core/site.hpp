#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>

#include "log/records.hpp"

namespace clprof::shim {

using log::Kind;

// The same pointer for the same text, valid for the life of the process.
const char* intern(std::string_view text);
void forget_interned_after_fork();

// A call as a hook describes it. Text is a literal or interned, so that pointers can be compared.
struct alignas(16) Site {
  const char* call = nullptr;
  const char* name = nullptr;
  uint32_t queue = 0;
  uint32_t static_shared = 0;
  uint16_t registers = 0;
  log::Api api = log::Api::opencl;
  Kind kind = Kind::other;
  uint16_t flags = 0;
  log::Memory source = log::Memory::unknown;
  log::Memory target = log::Memory::unknown;
  log::Shape shape;
  uint32_t graph = 0;
  uint32_t call_number = 0;
  uint32_t stack = 0;
  uint32_t unused = 0;  // sites are compared 16 bytes at a time

  static constexpr size_t kWords = 12;
  uint64_t word(size_t index) const {
    uint64_t value;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + 8 * index, 8);
    return value;
  }

  // Sizes that often change together are on different sides of a multiplication.
  uint64_t hash() const {
    constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
    const uint64_t first = word(0) + word(1) + word(3) + word(4) + word(9);
    const uint64_t second = word(2) + word(5) + word(7) + word(11);
    return ((first * kMixer + second) * kMixer + word(6) + word(8) + word(10)) * kMixer;
  }

  // Inline and with no branches, which memcmp is not.
  bool operator==(const Site& other) const {
    using Pair [[gnu::vector_size(16)]] = uint64_t;
    Pair difference{};
#pragma GCC unroll 8
    for (size_t i = 0; i < kWords; i += 2) {
      Pair ours, theirs;
      std::memcpy(&ours, reinterpret_cast<const char*>(this) + 8 * i, sizeof ours);
      std::memcpy(&theirs, reinterpret_cast<const char*>(&other) + 8 * i, sizeof theirs);
      difference |= ours ^ theirs;
    }
    return (difference[0] | difference[1]) == 0;
  }
};
static_assert(sizeof(Site) == 8 * Site::kWords && std::has_unique_object_representations_v<Site>);

}  // namespace clprof::shim
