// A process cannot record its own death, so its parent notes that as it waits for it.
#pragma once

namespace clprof::shim {

// At load: finds the functions that we replace, and notes the end of this process's image before an exec.
void watch_endings();

// Whether any has left a tail. This process settles those at its exit, unless someone else has by then.
bool has_ended_children();
void settle_ended_children();

}  // namespace clprof::shim
