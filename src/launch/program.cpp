#include "launch/program.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>
#include <utility>

#include "launch/signal_witness.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/notice.hpp"

namespace clprof::launch {
namespace {

constexpr int kCannotRun = 126, kNotFound = 127;

bool is_stop(uint32_t number) { return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU; }

void pass_on(const signalfd_siginfo& signal, pid_t program, SignalWitness& witness) {
  const bool is_of_our_child = signal.ssi_signo == SIGCHLD && signal.ssi_code > 0;
  if (is_of_our_child || signal.ssi_pid == static_cast<uint32_t>(program)) return;
  if (witness.also_got(signal) && getpgid(program) == getpgrp()) return;
  const auto number = static_cast<int>(signal.ssi_signo);
  signal.ssi_code == SI_QUEUE
      ? sigqueue(program, number, {.sival_ptr = reinterpret_cast<void*>(signal.ssi_ptr)})
      : kill(program, number);
}

// So that the shell sees its job stop.
void stop_by(int number) {
  sigset_t just_that;
  sigemptyset(&just_that);
  sigaddset(&just_that, number);
  std::raise(number);
  sigprocmask(SIG_UNBLOCK, &just_that, nullptr);
  sigprocmask(SIG_BLOCK, &just_that, nullptr);
}

int relay_signals_until_end(pid_t program, int signals, SignalWitness& witness) {
  bool is_stopped = false;
  for (int stop_asked = 0, status = 0;;) {
    while (waitpid(program, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
      if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
      is_stopped = WIFSTOPPED(status);
    }
    if (is_stopped && stop_asked != 0) stop_by(std::exchange(stop_asked, 0));
    signalfd_siginfo signal{};
    if (read(signals, &signal, sizeof signal) != sizeof signal) continue;
    if (is_stop(signal.ssi_signo)) stop_asked = static_cast<int>(signal.ssi_signo);
    if (signal.ssi_signo == SIGCONT) stop_asked = 0;
    pass_on(signal, program, witness);
  }
}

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

Ending run_program(const std::vector<std::string>& words) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const auto child_handler = std::signal(SIGCHLD, SIG_DFL);
  Ending ending;
  {
    SignalWitness witness(words);
    const int signals = signalfd(-1, &all, SFD_CLOEXEC);
    if (signals < 0 || (ending.process = fork()) < 0) throw_system_error(words[0], "run");
    if (ending.process == 0) {
      std::signal(SIGCHLD, child_handler);
      sigprocmask(SIG_SETMASK, &before, nullptr);
      become(words);
    }
    witness.guard(ending.process);
    ending.wait_status = relay_signals_until_end(ending.process, signals, witness);
    close(signals);
  }
  for (const timespec no_wait{}; sigtimedwait(&all, nullptr, &no_wait) > 0;) {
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
