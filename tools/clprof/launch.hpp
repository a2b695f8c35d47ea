// Starting the user's program under the library.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace clprof::cli {

// The libclprof.so that was built or installed with this tool. Throws Error if it is gone.
std::string library_path();
// The variables that make a program load it, with their new values.
std::vector<std::pair<const char*, std::string>> preload_variables();

// Replaces this process by the program, or exits as a shell would.
[[noreturn]] void become(const std::vector<std::string>& words);

struct Ending {
  pid_t process = 0;
  int wait_status = 0;
};
// Runs the program on our own stdin, stdout and stderr. It gets each signal once, however that was sent.
Ending run_program(const std::vector<std::string>& words);
bool failed_to_start(int wait_status);
// Ends as the program did: by the same signal, or else by returning the status to exit with.
int end_like(int wait_status);

}  // namespace clprof::cli
