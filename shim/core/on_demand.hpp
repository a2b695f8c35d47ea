// Recording that a Python program asks for by itself.
#pragma once

#include <atomic>

namespace clprof::shim {

extern constinit std::atomic<bool> sleeps;

// `import clprof` has loaded us, or a parent's did, and there is no preload.
bool is_on_demand();
// Such a process has no log, no thread of ours and no CUPTI, until it asks for them.
inline bool is_asleep() { return sleeps.load(std::memory_order_relaxed); }

void note_how_loaded();
void wake_up();
void sleep_after_fork();

}  // namespace clprof::shim
