#include "core/lifecycle/endings.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/lifecycle/legacy_log.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/linking/libraries.hpp"
#include "log/tail_file.hpp"

namespace clprof::shim {
namespace {

// These are called in signal handlers, where dlsym is not safe, so they are found at load.
template <class Function>
struct Next {
  Function* get() {
    if (!address.load(std::memory_order_relaxed)) address = find_next(name);
    return reinterpret_cast<Function*>(address.load(std::memory_order_relaxed));
  }

  const char* name;
  std::atomic<void*> address = nullptr;
};
constinit Next<pid_t(int*)> next_wait{"wait"};
constinit Next<pid_t(pid_t, int*, int)> next_waitpid{"waitpid"};
constinit Next<pid_t(int*, int, rusage*)> next_wait3{"wait3"};
constinit Next<pid_t(pid_t, int*, int, rusage*)> next_wait4{"wait4"};
constinit Next<int(idtype_t, id_t, siginfo_t*, int)> next_waitid{"waitid"};
constinit Next<void(int)> next_exit{"_exit"}, next_quick_exit{"quick_exit"};

CLPROF_PER_PROCESS std::atomic<bool> has_noted_tail = false;
constinit int quick_exit_status = 0;

void note_ending(pid_t child, int status) {
  if (child <= 0 || !(WIFEXITED(status) || WIFSIGNALED(status))) return;
  const KeepErrno keep_errno;
  in_signal_safe_room([&] {
    if (log::note_ending(child, status)) has_noted_tail = true;
  });
}

pid_t watched(int* status, auto&& wait) {
  int own = 0;
  const pid_t child = wait(status ? status : &own);
  if (child > 0) note_ending(child, status ? *status : own);
  return child;
}

}  // namespace

void watch_endings() {
  next_wait.get(), next_waitpid.get(), next_wait3.get(), next_wait4.get(), next_waitid.get(), next_exit.get();
  next_quick_exit.get();
  at_quick_exit([] { end_at_once(quick_exit_status); });
  has_noted_tail = log::note_earlier_image();
}

bool has_ended_children() { return has_noted_tail; }

void settle_ended_children() {
  if (has_noted_tail.exchange(false)) log::settle_noted_tails(want_legacy_logs);
}

// Under other names, so that they need not repeat the headers' attributes.
#pragma GCC visibility push(default)
pid_t exported_wait(int* status) asm("wait");
pid_t exported_waitpid(pid_t which, int* status, int options) asm("waitpid");
pid_t exported_wait3(int* status, int options, rusage* usage) asm("wait3");
pid_t exported_wait4(pid_t which, int* status, int options, rusage* usage) asm("wait4");
int exported_waitid(idtype_t type, id_t which, siginfo_t* info, int options) asm("waitid");
void exported_exit(int status) asm("_exit");
void exported_c_exit(int status) asm("_Exit");
void exported_quick_exit(int status) asm("quick_exit");
#pragma GCC visibility pop

pid_t exported_wait(int* status) { return watched(status, next_wait.get()); }

pid_t exported_waitpid(pid_t which, int* status, int options) {
  return watched(status, [&](int* out) { return next_waitpid.get()(which, out, options); });
}

pid_t exported_wait3(int* status, int options, rusage* usage) {
  return watched(status, [&](int* out) { return next_wait3.get()(out, options, usage); });
}

pid_t exported_wait4(pid_t which, int* status, int options, rusage* usage) {
  return watched(status, [&](int* out) { return next_wait4.get()(which, out, options, usage); });
}

int exported_waitid(idtype_t type, id_t which, siginfo_t* info, int options) {
  const int result = next_waitid.get()(type, which, info, options);
  if (result == 0 && info && info->si_code == CLD_EXITED)
    note_ending(info->si_pid, W_EXITCODE(info->si_status, 0));
  if (result == 0 && info && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
    note_ending(info->si_pid, W_EXITCODE(0, info->si_status));
  return result;
}

void exported_exit(int status) {
  end_at_once(status);
  next_exit.get()(status);
}

void exported_c_exit(int status) { exported_exit(status); }

// Its handlers are not told the status.
void exported_quick_exit(int status) { next_quick_exit.get()(quick_exit_status = status); }

}  // namespace clprof::shim
