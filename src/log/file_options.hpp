#pragma once

#include <sys/types.h>

#include <cstdint>

namespace clprof::log {

enum class IoMode : uint8_t { automatic, map, write };

struct FileOptions {
  static constexpr uint64_t kLeastMaxSize = 4096;
  static constexpr uint64_t kLeastKeep = 1 << 20;

  uint64_t max_size = UINT64_MAX;
  uint64_t keep = 0;  // the size at which the oldest chunks are overwritten; zero if none
  mode_t mode = 0666;
  IoMode io = IoMode::automatic;
  bool wants_legacy_logs = false;  // for whoever settles the tail
};

}  // namespace clprof::log
