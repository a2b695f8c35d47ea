#include "launch.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "support/error.hpp"
#include "support/file.hpp"
#include "terminal.hpp"

namespace clprof::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libclprof.so";
constexpr int kCannotRun = 126, kNotFound = 127;

enum class At { front, back };

std::pair<const char*, std::string> extended(const char* variable, const std::string& item, At where) {
  const char* const old = std::getenv(variable);
  const std::string value = !old || !*old ? item : where == At::front ? item + ":" + old : old + (":" + item);
  return {variable, value};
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
  for (const char* relative : {CLPROF_LIBRARY_FROM_BIN, "../../shim", "."}) {
    if (const fs::path path = (folder / relative / kLibrary).lexically_normal(); fs::exists(path))
      return path;
  }
  throw Error("{}: not found; install clprof again",
              (folder / CLPROF_LIBRARY_FROM_BIN / kLibrary).lexically_normal().string());
}

std::vector<std::pair<const char*, std::string>> preload_variables() {
  const fs::path library = library_path();
  const bool is_split_by_loader = library.string().find(' ') != std::string::npos;
  std::vector variables{extended("LD_PRELOAD", is_split_by_loader ? kLibrary : library.string(), At::back)};
  if (is_split_by_loader) variables.push_back(extended("LD_LIBRARY_PATH", library.parent_path(), At::back));
  // Otherwise a program built with AddressSanitizer refuses to start.
  variables.push_back(extended("ASAN_OPTIONS", "verify_asan_link_order=0", At::front));
  return variables;
}

int run_program(const std::vector<std::string>& words) {
  sigset_t watched, before;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&watched, number);
  sigprocmask(SIG_BLOCK, &watched, &before);
  const auto child_handler = std::signal(SIGCHLD, SIG_DFL);

  const pid_t child = fork();
  if (child < 0) throw_system_error(words[0], "run");
  if (child == 0) {
    std::signal(SIGCHLD, child_handler);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    become(words);
  }

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    const int number = sigwaitinfo(&watched, &info);
    // The terminal has sent Ctrl-C to the program already, and what the program sent must not come back.
    const bool from_keyboard = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (number > 0 && number != SIGCHLD && !from_keyboard && info.si_pid != child) kill(child, number);
  }
  for (const timespec no_wait{}; sigtimedwait(&watched, nullptr, &no_wait) > 0;) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return status;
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
