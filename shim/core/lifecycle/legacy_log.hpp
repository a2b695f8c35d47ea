// COMPUTE_PROFILE. The request goes into our own log, and the tool writes the old form from that.
// Both functions are safe in a signal handler.
#pragma once

#include <cstdint>

namespace clprof::shim {

void want_legacy_logs(const char* log_path);

enum class Streams : uint8_t { flushed, dropped };
// As the very last step of an exit. If any are wanted, the process becomes a shell that runs the tool and
// ends with `status`. The program's threads are gone by then, so none of them meets a child of ours.
void write_legacy_logs(int status, Streams streams);

}  // namespace clprof::shim
