#pragma once

#include <functional>

namespace clprof::shim {

// Runs `work` in a child that shares our memory but not our descriptors, and waits for it. The host's wait()
// does not see that child or its children, and gets no SIGCHLD. Safe in a signal handler if `work` is, and if
// it is passed by std::ref.
void in_hidden_process(const std::function<void()>& work);

}  // namespace clprof::shim
