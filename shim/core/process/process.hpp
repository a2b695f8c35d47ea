// Facts about the host process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace clprof::shim {

// Called at load, and again in the child of a fork.
void note_process_start();
// False in the child of a vfork, which has our memory but not our threads.
bool is_own_process();
pid_t own_process_id();
uint64_t process_start_time();
// A relative log path means this folder, even if the host has moved on.
std::string starting_folder();

// False if descriptor 2 may by now be one of the host's data files.
bool stderr_is_safe();

// These bypass getenv and setenv, which bash replaces with versions that do not work this early.
// A host that has emptied its environment keeps the values that it started with.
std::string_view environment(std::string_view name);
bool has_emptied_environment();
void set_environment(const char* name, const std::string& value);

std::string host_name();
std::string boot_id();
// Without what looks secret, unless CLPROF_REDACT is 0.
std::string command_line();
// For a new log at this path: only those who may read the program, its script and its folder may read it.
mode_t log_mode(const std::string& log_path);
// Other tracers, such as strace, would let a trap kill the host.
bool is_under_debugger();
// Waits until each of the process's threads has been on a processor, or until the deadline.
void wait_for_new_threads(uint64_t deadline);
// True once the main thread has ended and only so many others are left.
bool are_last_threads(uint32_t ours);

struct ProcessFacts {
  std::string name;
  pid_t parent = 0;
  std::string
      environment;  // as it started, with a NUL before and after each entry; none if we may not read it
};
ProcessFacts facts_of(pid_t process);

// Up to 4 MiB of it. Empty if it cannot be read.
std::string read_file(const std::string& path);

}  // namespace clprof::shim
