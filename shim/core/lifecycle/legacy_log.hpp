// COMPUTE_PROFILE. The request goes into our own log, and the tool writes the old form from that.
#pragma once

#include <cstdint>
#include <string>

namespace clprof::shim {

// Has the tool write the COMPUTE_PROFILE logs that this log asks for.
void write_legacy_logs(const std::string& log_path, bool waits);

enum class Conversion : uint8_t { not_started, under_way, done };
// The same, from inside a hidden process.
Conversion run_legacy_converter(const char* log_path, bool waits);

}  // namespace clprof::shim
