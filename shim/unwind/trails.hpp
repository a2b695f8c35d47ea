// Knows a native stack again without unwinding it. A trail is where its return addresses lay the last time.
#pragma once

#include <vector>

#include "core/basics/digest_map.hpp"

namespace clprof::shim {

// One thread's. `anchor` is an address in the caller's frame: only what lies above it counts.
class Trails {
 public:
  // The id that was kept for this digest and the present stack, or zero.
  uint32_t find(uint64_t digest, const void* anchor);
  // Once it is full it keeps no more, until the epoch changes.
  void keep(uint64_t digest, const void* anchor, size_t frames, uint32_t stack);

 private:
  // Small, since reading them from memory is most of the cost. Two ways differ in many frames, or else in two
  // places of one function, so the low bits tell them apart.
  struct Mark {
    uint16_t words;  // above the last
    uint16_t address;
  };
  struct Trail {
    uint32_t stack;
    uint32_t first_mark : 23, marks : 9;
  };

  bool is_present(const Trail& trail, const void* anchor) const;

  DigestMap<Trail> trails_;
  std::vector<Mark> marks_;
  uint64_t epoch_ = 0;
};

}  // namespace clprof::shim
