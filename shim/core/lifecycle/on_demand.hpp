// Recording that a Python program asks for by itself.
#pragma once

namespace clprof::shim {

// `import clprof` has loaded us, or a parent's did, and there is no preload.
bool is_on_demand();
// Such a process has no log, no thread of ours and no CUPTI, until it asks for them.
bool is_asleep();

void note_how_loaded();
void wake_up();

}  // namespace clprof::shim
