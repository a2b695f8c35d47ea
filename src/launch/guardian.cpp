#include "launch/guardian.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <random>
#include <thread>

#include "launch/processes.hpp"
#include "support/file.hpp"

namespace clprof::launch {
namespace {

// Only a parent is told that a process has stopped, so the guardian has to look.
constexpr timespec kBetweenLooks{.tv_nsec = 100'000'000};
constexpr std::chrono::milliseconds kTimeToEnd{2000}, kBetweenSearches{10};

}  // namespace

Guardian::Guardian() {
  std::random_device random;
  id_prefix_ = fmt::format("{:08x}{:08x}", random(), random());
  void* const memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_system_error("the program", "run");
  shared_ = new (memory) Shared();
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const pid_t tool = getpid();
  if ((process_ = fork()) == 0) serve(tool);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (process_ < 0) throw_system_error("the program", "run");
}

Guardian::~Guardian() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
  munmap(shared_, sizeof(Shared));
}

std::string Guardian::new_run_id() { return fmt::format("{}{:08x}", id_prefix_, runs_++); }

void Guardian::watch(pid_t program, pid_t witness) {
  shared_->witness = witness;
  shared_->program = program;
}

void Guardian::note_stop(bool is_with_program) { shared_->is_stopped_with_program = is_with_program; }

void Guardian::serve(pid_t tool) const {
  setsid();
  prctl(PR_SET_NAME, "guardian");
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  sigset_t wake_up;
  sigemptyset(&wake_up);
  sigaddset(&wake_up, SIGHUP);
  for (int looks_apart = 0; getppid() == tool; sigtimedwait(&wake_up, nullptr, &kBetweenLooks)) {
    // A signal to the group parts the two for an instant, so one look proves nothing.
    const pid_t program = shared_->program;
    looks_apart = program != 0 && is_stopped(tool) && !is_held(program) ? looks_apart + 1 : 0;
    if (looks_apart < 2) continue;
    follow_stop(tool, program);
    looks_apart = 0;
  }
  kill_all();
  _exit(0);
}

// We are stopped, and the program is not.
void Guardian::follow_stop(pid_t tool, pid_t program) const {
  const pid_t witness = shared_->witness;
  if (shared_->is_stopped_with_program || is_stopped(witness)) {  // the program alone was continued
    kill(witness, SIGCONT);
    kill(tool, SIGCONT);
  } else {  // we alone got SIGSTOP, which cannot be passed on
    shared_->is_stopped_with_program = true;
    kill(program, SIGSTOP);
  }
}

void Guardian::ask_all_to_end(int signal) const {
  std::vector<pid_t> left = processes_of_run(id_prefix_, shared_->program);
  for (const pid_t process : left) {
    kill(process, signal);
    if (is_stopped(process)) kill(process, SIGCONT);
  }
  for (const auto deadline = std::chrono::steady_clock::now() + kTimeToEnd;
       !left.empty() && std::chrono::steady_clock::now() < deadline;
       left = processes_of_run(id_prefix_, shared_->program))
    std::this_thread::sleep_for(kBetweenSearches);
}

void Guardian::end_all(int signal) const {
  ask_all_to_end(signal);
  kill_all();
}

// One may have forked since the last search.
void Guardian::kill_all() const {
  for (auto searches = kTimeToEnd / kBetweenSearches; searches > 0; --searches) {
    const std::vector<pid_t> left = processes_of_run(id_prefix_, shared_->program);
    if (left.empty()) return;
    for (const pid_t process : left) kill(process, SIGKILL);
    std::this_thread::sleep_for(kBetweenSearches);
  }
}

}  // namespace clprof::launch
