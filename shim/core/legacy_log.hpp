// COMPUTE_PROFILE. The request goes into our own log, and the tool writes the old form from that.
#pragma once

#include <string>

namespace clprof::shim {

// Runs the tool and waits for it, within a limit.
void write_legacy_logs(const std::string& log_path);

}  // namespace clprof::shim
