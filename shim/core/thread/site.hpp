#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "log/records.hpp"

namespace clprof::shim {

using log::Kind;

// The same pointer for the same text, valid for the life of the process.
const char* intern(std::string_view text);
// A program may generate kernels without end. Past a number of names, this gives one that is only in the log,
// and whose text cannot be read.
const char* intern_kernel_name(std::string_view text);
inline constexpr uintptr_t kOnlyInLog = uintptr_t{1} << 63;  // with the id of its string
inline bool is_only_in_log(const char* name) { return reinterpret_cast<uintptr_t>(name) & kOnlyInLog; }
// Likewise for Python's functions and files. Past a number of them, names that differ in digits become one.
const char* intern_python_name(std::string_view text);
bool has_merged_python_names();
// With a # for each run of digits.
std::string without_numbers(std::string_view text);
inline constexpr const char* kTooManyNames = "(too many names)";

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
  log::Memory from_memory = log::Memory::unknown;
  log::Memory to_memory = log::Memory::unknown;
  log::Shape shape;
  uint32_t graph = 0;
  uint32_t call_number = 0;
  uint32_t stack = 0;
  uint16_t device = 0;  // these two are of the memory that it allocates
  uint16_t context = 0;

  // 16 bytes at a time, inline and with no branches, which memcmp is not.
  bool operator==(const Site& other) const {
    using Pair [[gnu::vector_size(16)]] = uint64_t;
    Pair difference{};
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof(Site); i += sizeof(Pair)) {
      Pair ours, theirs;
      std::memcpy(&ours, reinterpret_cast<const char*>(this) + i, sizeof ours);
      std::memcpy(&theirs, reinterpret_cast<const char*>(&other) + i, sizeof theirs);
      difference |= ours ^ theirs;
    }
    return (difference[0] | difference[1]) == 0;
  }
};
static_assert(std::has_unique_object_representations_v<Site>);

}  // namespace clprof::shim
