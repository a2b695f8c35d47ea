// What /proc says of the processes that we started.
#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

namespace clprof::launch {

// By a signal.
bool is_stopped(pid_t process);
// By a signal, or by a debugger.
bool is_held(pid_t process);

// The living processes that have inherited a run's id with this beginning, then `program` if it is not zero,
// and all that descend from any of those.
std::vector<pid_t> processes_of_run(std::string_view run_id, pid_t program = 0);

}  // namespace clprof::launch
