// A process cannot record its own death, so its parent does, as it waits for it.
#pragma once

namespace clprof::shim {

// At load: finds the functions that we replace, and closes the log that this process had before an exec.
void watch_endings();

}  // namespace clprof::shim
