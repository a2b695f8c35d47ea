// Facts about the host process.
#pragma once

#include <cstdint>
#include <string>

namespace clprof::shim {

// Called at load, and again in the child of a fork.
void note_process_start();
uint64_t process_start_time();
// A relative log path means this folder, even if the host has moved on.
std::string starting_folder();

// False if descriptor 2 may by now be one of the host's data files.
bool stderr_is_safe();

// These bypass getenv and setenv, which bash replaces with versions that do not work this early.
std::string_view environment(std::string_view name);
void set_environment(const char* name, const std::string& value);

std::string host_name();
std::string boot_id();
std::string command_line();
// Other tracers, such as strace, would let a trap kill the host.
bool is_under_debugger();
// True once the main thread has ended and the caller is the only one left.
bool is_last_thread();

}  // namespace clprof::shim
