// The chunks that are being filled lie in a second file, the tail, which is in memory, in /dev/shm. So a
// store cannot fault whatever happens to the log or its disk, and a kill loses nothing: whoever comes next
// settles the tail, by copying it into the log and removing it.
//
// Nothing here allocates or takes a lock, so it can run in a signal handler.
#pragma once

#include <sys/types.h>

#include <array>
#include <climits>
#include <optional>

#include "log/format.hpp"

namespace clprof::log {

inline constexpr size_t kPageSize = 4096;
inline constexpr std::array<char, 8> kTailMagic{'C', 'L', 'P', 'T', 'A', 'I', 'L', '1'};

// Frames follow it. While the process's memory lasts, the file is locked.
struct alignas(kPageSize) TailHeader {
  std::array<char, 8> magic = kTailMagic;
  uint64_t file_id = 0;
  pid_t process = 0;
  uint64_t birth = 0;  // which tells it from a later one with the same id
  bool wants_legacy_logs = false;
  std::array<char, PATH_MAX> log_path{};
};

struct TailFrame {
  uint64_t slot_plus_one;  // zero while it is free
  alignas(kPageSize) std::array<uint8_t, kSlotSize> bytes;
};

using TailPath = std::array<char, 80>;
TailPath tail_path(pid_t process);
uint64_t birth_of(pid_t process);

struct Settled {
  bool wants_legacy_logs;
  std::array<char, PATH_MAX> log_path;
};
// For a process that has ended, with this status from wait().
std::optional<Settled> settle_tail(pid_t process, int wait_status);
// The tail under the caller's own id: it has called exec, or another process had that id.
std::optional<Settled> settle_own_tail(pid_t self);
// That of this log, which may have been moved or copied. True if there was one to settle.
bool settle_tail_of(const char* log_path, uint64_t file_id);
// Those whose parents have had the time to.
void settle_old_tails();

}  // namespace clprof::log
