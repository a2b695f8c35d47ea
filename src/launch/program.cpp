#include "launch/program.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>

#include "launch/processes.hpp"
#include "launch/signal_witness.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/notice.hpp"

namespace clprof::launch {
namespace {

constexpr int kCannotRun = 126, kNotFound = 127;

// As under nohup, a signal that the caller ignores asks nothing.
bool asks_to_end(int number) {
  struct sigaction action {};
  return (number == SIGTERM || number == SIGHUP || number == SIGINT || number == SIGQUIT) &&
         sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

// So that the shell sees its job stop. Only SIGSTOP stops a process group that has no shell.
void stop_by(int number) {
  sigset_t just_that, pending;
  sigemptyset(&just_that);
  sigaddset(&just_that, number);
  std::raise(number);
  sigprocmask(SIG_UNBLOCK, &just_that, nullptr);
  sigprocmask(SIG_BLOCK, &just_that, nullptr);
  if (sigpending(&pending) == 0 && !sigismember(&pending, SIGCONT)) std::raise(SIGSTOP);
}

class Relay {
 public:
  Relay(Ending& ending, Guardian& guardian, SignalWitness& witness, Role role)
      : ending_(ending), guardian_(guardian), witness_(witness), role_(role) {}

  void run_until_end(int signals) {
    int& status = ending_.wait_status;
    for (int stop_signal = 0;;) {
      while (waitpid(ending_.process, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        if (WIFEXITED(status) || WIFSIGNALED(status)) return end_what_is_left();
        stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
      }
      // A signal that waits may be the one that continues the program. If a debugger does, nobody is told.
      if (pollfd waiting{signals, POLLIN};
          stop_signal != 0 && is_stopped(ending_.process) && poll(&waiting, 1, 0) == 0) {
        guardian_.note_stop(true);
        stop_by(stop_signal);
      }
      if (signalfd_siginfo signal{}; read(signals, &signal, sizeof signal) == sizeof signal) take(signal);
    }
  }

 private:
  void take(const signalfd_siginfo& signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    const pid_t program = ending_.process;
    if (number == SIGCONT) guardian_.note_stop(false);
    const bool is_of_our_child = number == SIGCHLD && signal.ssi_code > 0;
    if (is_of_our_child || sender == program || sender == guardian_.process()) return;
    const bool is_known = witness_.also_got(signal) && getpgid(program) == getpgrp();
    if (role_ == Role::trial && asks_to_end(number)) {
      ending_.interruption = number;
      return guardian_.end_all(is_known ? 0 : number);
    }
    if (is_known) return;
    if (asks_to_end(number)) passed_on_ = number;
    signal.ssi_code == SI_QUEUE
        ? sigqueue(program, number, {.sival_ptr = reinterpret_cast<void*>(signal.ssi_ptr)})
        : kill(program, number);
  }

  // A wrapper such as a shell dies of the signal without passing it on.
  void end_what_is_left() const {
    const int status = ending_.wait_status,
              cause = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    guardian_.watch(0, 0);
    if (passed_on_ != 0 && (passed_on_ == SIGTERM || passed_on_ == cause))
      guardian_.ask_all_to_end(passed_on_);
  }

  Ending& ending_;
  Guardian& guardian_;
  SignalWitness& witness_;
  Role role_;
  int passed_on_ = 0;
};

}  // namespace

void become(const std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  notice(fmt::format("{}: cannot run: {}", words[0], std::strerror(error)));
  _exit(error == ENOENT ? kNotFound : kCannotRun);
}

Ending run_program(const std::vector<std::string>& words, Guardian& guardian, Role role) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const auto child_handler = std::signal(SIGCHLD, SIG_DFL);
  Ending ending;
  {
    SignalWitness witness(words);
    const int signals = signalfd(-1, &all, SFD_CLOEXEC);
    const auto began = std::chrono::steady_clock::now();
    if (signals < 0 || (ending.process = fork()) < 0) throw_system_error(words[0], "run");
    if (ending.process == 0) {
      std::signal(SIGCHLD, child_handler);
      sigprocmask(SIG_SETMASK, &before, nullptr);
      become(words);
    }
    guardian.watch(ending.process, witness.process());
    Relay(ending, guardian, witness, role).run_until_end(signals);
    ending.wall_time = std::chrono::steady_clock::now() - began;
    close(signals);
  }
  const timespec no_wait{};
  for (int number = 0; (number = sigtimedwait(&all, nullptr, &no_wait)) > 0;) {
    if (role == Role::trial && asks_to_end(number)) ending.interruption = number;
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return ending;
}

bool failed_to_start(int wait_status) {
  return WIFEXITED(wait_status) &&
         (WEXITSTATUS(wait_status) == kNotFound || WEXITSTATUS(wait_status) == kCannotRun);
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // our core must not replace the program's
  std::signal(number, SIG_DFL);
  std::raise(number);
  return 128 + number;
}

}  // namespace clprof::launch
