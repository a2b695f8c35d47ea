// How a process, and the run that it was a part of, ended.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace clprof::log {

// The status word `ended`.
struct Ending {
  static constexpr uint16_t kStatusUnknown = 1, kPlusStatus = 256;

  explicit Ending(uint64_t word) : of_process(word & 0xffff), failure_of_run(word >> 16 & 0xffff) {}
  uint64_t word() const { return uint64_t{failure_of_run} << 16 | of_process; }
  bool is_orderly() const { return of_process != 0; }
  std::optional<int> exit_status() const {
    return of_process >= kPlusStatus ? std::optional((of_process - kPlusStatus) & 0xff) : std::nullopt;
  }

  uint16_t of_process;
  uint16_t failure_of_run;  // the wait status of what `clprof run` started
};

// Adds to a log what only the parent of the run's first process knows. Throws Error.
void note_end_of_run(const std::string& path, pid_t first_process, int wait_status);

}  // namespace clprof::log
