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
struct Site {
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

  static constexpr size_t kWords = 10;
  uint64_t word(size_t index) const {
    uint64_t value;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + 8 * index, 8);
    return value;
  }
};
static_assert(sizeof(Site) == 8 * Site::kWords && std::has_unique_object_representations_v<Site>);

}  // namespace clprof::shim
