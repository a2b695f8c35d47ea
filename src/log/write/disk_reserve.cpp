#include "log/write/disk_reserve.hpp"

#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "log/format.hpp"

namespace clprof::log {

DiskSpace disk_space(int descriptor) {
  struct statvfs system {};
  if (fstatvfs(descriptor, &system) != 0) return {};
  return {system.f_blocks * system.f_frsize, system.f_bavail * system.f_frsize};
}

uint64_t file_size_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

// A large disk that is nearly full has room for a useful log all the same.
std::optional<uint64_t> size_that_leaves_reserve(DiskSpace disk, uint64_t slots) {
  constexpr uint64_t kLeastReserve = 64 << 20, kMostReserve = uint64_t{10} << 30;
  // To the next look, and the room that the first checkpoints take.
  constexpr uint64_t kStep = kSlotsBetweenLooks * kSlotSize, kRoomToWrap = 2 * kStep;
  const uint64_t reserve = std::clamp(disk.size / 10, std::min(kLeastReserve, disk.size / 2), kMostReserve);
  const uint64_t size = slots * kSlotSize, wanted = kStep + kRoomToWrap;
  if (disk.size == 0 || disk.free >= reserve + wanted || size + wanted < disk.free / 16) return std::nullopt;
  return size + std::min(kRoomToWrap, disk.free / 2);
}

}  // namespace clprof::log
