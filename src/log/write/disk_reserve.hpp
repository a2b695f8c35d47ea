#pragma once

#include <cstdint>
#include <optional>

namespace clprof::log {

struct DiskSpace {
  uint64_t size = 0;  // zero if unknown
  uint64_t free = 0;
};
DiskSpace disk_space(int descriptor);
// As `ulimit -f` sets it.
uint64_t file_size_limit();

// A log looks at its disk each time that it has grown by so many slots.
inline constexpr uint64_t kSlotsBetweenLooks = 16;

// What a log of `slots` may grow to, in bytes, so as to leave the disk's reserve. Empty if it need not care
// yet.
std::optional<uint64_t> size_that_leaves_reserve(DiskSpace disk, uint64_t slots);

}  // namespace clprof::log
