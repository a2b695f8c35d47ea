#pragma once

#include <cstdint>

namespace clprof::log {

enum class IoMode : uint8_t { automatic, write };

struct FileOptions {
  static constexpr uint64_t kLeastMaxSize = 4096;
  static constexpr uint64_t kLeastKeep = 1 << 20;

  uint64_t max_size = UINT64_MAX;
  uint64_t keep = 0;  // the size at which the oldest chunks are overwritten; zero if none
  IoMode io = IoMode::automatic;
  bool wants_legacy_logs = false;  // for whoever settles the tail
};

}  // namespace clprof::log
