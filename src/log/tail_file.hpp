// The chunks that are being filled lie in a second file, the tail, which is in memory, in /dev/shm. So a
// store cannot fault whatever happens to the log or its disk, and a kill loses nothing: whoever comes next
// settles the tail, by copying it into the log and removing it.
//
// Nothing here allocates or takes a lock, so it can run in a signal handler.
#pragma once

#include <sys/types.h>

#include <array>
#include <climits>
#include <functional>
#include <optional>

#include "log/format.hpp"

namespace clprof::log {

inline constexpr size_t kPageSize = 4096;
inline constexpr std::array<char, 8> kTailMagic{'C', 'L', 'P', 'T', 'A', 'I', 'L', '1'};

// Frames follow it, with holes for those that are not in use. While the process's memory lasts, the file is
// locked.
struct alignas(kPageSize) TailHeader {
  std::array<char, 8> magic = kTailMagic;
  uint64_t file_id = 0;
  pid_t process = 0;
  uint64_t birth = 0;  // which tells it from a later one with the same id
  bool wants_legacy_logs = false;
  std::array<char, PATH_MAX> log_path{};
};

struct TailFrame {
  // Both are zero while it is free.
  uint64_t slot_plus_one;
  uint64_t number;  // which orders those that have no slot yet
  alignas(kPageSize) std::array<uint8_t, kSlotSize> bytes;
};

using TailPath = std::array<char, 80>;
TailPath tail_path(pid_t process);
uint64_t birth_of(pid_t process);

// These two only rename a tail, to say how its process ended and that the caller is to settle it. They open
// no file in the caller's table, unless there is a tail of an earlier image. They return whether there was
// one.
bool note_ending(pid_t child, int wait_status);
// The tail under the caller's own id: it has called exec, or another process had that id.
bool note_earlier_image();
// `wants_legacy_logs` is given the path of each log that asks for those.
void settle_noted_tails(const std::function<void(const char*)>& wants_legacy_logs);

struct Settled {
  bool wants_legacy_logs;
  std::array<char, PATH_MAX> log_path;
};
// For a child that has ended, with this status from wait().
std::optional<Settled> settle_tail(pid_t process, int wait_status);
// That of this log, which may have been moved or copied. True if there was one to settle.
bool settle_tail_of(const char* log_path, uint64_t file_id);
// Those that nobody else is about to. One whose log has gone is only removed.
void settle_old_tails();

}  // namespace clprof::log
