#pragma once

#include <optional>
#include <unordered_map>

#include "python/python.hpp"
#include "sampler/own_memory.hpp"
#include "sampler/python/line_table.hpp"

namespace clprof::shim::sampler {

// Our own copy of what a code object says.
struct Code {
  std::string function;
  std::string file;
  int first_line = 0;
  int first_traceable = 0;  // in bytes; before it, a frame is still being set up
  LineTable lines;
  int64_t size = 0;  // of the instructions, in bytes; from 3.11

  bool operator==(const Code&) const = default;
};

// Copies of code objects, which may be freed and replaced by others while we read them.
class PythonCodes {
 public:
  struct Known {
    Code code;
    uint32_t deaths = 0;
    uint64_t round = 0;  // in which it was copied
    // Interned, once a second copy has shown that the first was not of an object half made.
    const char* function = nullptr;
    const char* file = nullptr;
  };

  PythonCodes(const Python& python, const PythonThreadsLayout& layout, const OwnMemory& memory)
      : python_(python), layout_(layout), memory_(memory) {}

  // Call before each reading of frames.
  void begin_round();
  // Null unless the object has been the same since before this round. If not, it may be known in the next.
  const Known* find(uintptr_t address);

 private:
  std::optional<Code> read(uintptr_t address) const;
  std::string text_at(uintptr_t string) const;

  const Python& python_;
  const PythonThreadsLayout& layout_;
  const OwnMemory& memory_;
  std::unordered_map<uintptr_t, Known> known_;
  uint64_t round_ = 0;
};

}  // namespace clprof::shim::sampler
