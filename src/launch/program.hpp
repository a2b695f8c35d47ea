// Running the user's program in our place: with our files, our signals and our exit status.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "launch/guardian.hpp"

namespace clprof::launch {

// Replaces this process by the program, or exits as a shell would.
[[noreturn]] void become(const std::vector<std::string>& words);

struct Ending {
  pid_t process = 0;
  int wait_status = 0;
  std::chrono::nanoseconds wall_time{};
  int interruption =
      0;  // the signal that asked us to end, which the caller must raise again; only for a trial
};
// A trial is one of several programs, so a signal that would end us does so, whatever the program makes of
// it.
enum class Role : uint8_t { only_program, trial };
// Runs the program on our own stdin, stdout and stderr. It gets each signal once, however that was sent, and
// we are stopped while it is.
Ending run_program(const std::vector<std::string>& words, Guardian& guardian, Role role = Role::only_program);
bool failed_to_start(int wait_status);
// Ends as the program did: by the same signal, or else by returning the status to exit with.
int end_like(int wait_status);

}  // namespace clprof::launch
