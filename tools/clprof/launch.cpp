#include "launch.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "signal_witness.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libclprof.so";
constexpr int kCannotRun = 126, kNotFound = 127;

std::pair<const char*, std::string> prepended(const char* variable, const std::string& item) {
  const char* const old = std::getenv(variable);
  return {variable, !old || !*old ? item : item + ":" + old};
}

// The dynamic loader splits LD_PRELOAD at the first two, and expands the third.
bool suits_loader(const fs::path& path) { return path.string().find_first_of(" :$") == std::string::npos; }

bool is_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// The link stays, since the program's children may outlive us. The home comes first, as a job's other
// machines may share it.
std::string preloadable(const fs::path& library) {
  if (suits_loader(library)) return library;
  const char *const cache = std::getenv("XDG_CACHE_HOME"), *const home = std::getenv("HOME");
  const fs::path in_home = cache ? fs::path(cache) / "clprof" : home ? fs::path(home) / ".cache/clprof" : "";
  for (const fs::path& root : {in_home, fs::path(fmt::format("/tmp/clprof-{}", geteuid()))}) {
    const fs::path folder = root / fmt::format("preload-{:x}", fs::hash_value(library)),
                   link = folder / kLibrary;
    if (!root.is_absolute() || !suits_loader(link) || !is_private_folder(root) || !is_private_folder(folder))
      continue;
    std::error_code ignored;
    fs::create_symlink(library, link, ignored);
    if (fs::equivalent(library, link, ignored)) return link;
  }
  throw Error("{}: LD_PRELOAD cannot hold this path, and no link to it could be made", library.string());
}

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

std::string library_path() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  for (const char* relative : {CLPROF_LIBRARY_FROM_BIN, "../lib", "../../shim", "."}) {
    if (const fs::path path = (folder / relative / kLibrary).lexically_normal(); fs::exists(path))
      return path;
  }
  throw Error("{}: not found; install clprof again",
              (folder / CLPROF_LIBRARY_FROM_BIN / kLibrary).lexically_normal().string());
}

// Ours comes first, since a preload such as Oclgrind's answers the calls itself. A program built with
// AddressSanitizer must be told to allow that.
std::vector<std::pair<const char*, std::string>> preload_variables() {
  return {prepended("LD_PRELOAD", preloadable(library_path())),
          prepended("ASAN_OPTIONS", "verify_asan_link_order=0")};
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

}  // namespace clprof::cli
