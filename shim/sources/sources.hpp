// Keeps in the log what the frames' files said, since they may be edited before it is read.
#pragma once

#include <cstdint>

namespace clprof::shim {

// `file` is interned.
void want_source(const char* file, uint32_t line);
// From the background thread.
void log_sources();
void log_last_sources();

}  // namespace clprof::shim
