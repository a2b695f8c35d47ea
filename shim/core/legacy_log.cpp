#include "core/legacy_log.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/clock.hpp"
#include "core/diagnostics.hpp"
#include "core/libraries.hpp"

namespace clprof::shim {
namespace {

constexpr uint64_t kWaitLimit = 60 * kSecond;

// As installed, in the build tree, or else on the PATH.
std::string tool_path() {
  const std::string library = own_path();
  for (const char* relative : {CLPROF_BIN_FROM_LIBRARY, "../tools/clprof", "."}) {
    std::string path = library.substr(0, library.rfind('/') + 1) + relative + "/clprof";
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "clprof";
}

}  // namespace

void write_legacy_logs(const std::string& log_path) {
  const std::string tool = tool_path();
  const std::array<const char*, 7> words{tool.c_str(),      "convert",     "--to",
                                         "compute-profile", "--as-driver", log_path.c_str()};

  // The host's handler should not see a child that it did not start. On another thread, it still may.
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &child_ended, nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!would_say(LogLevel::warn))
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, tool.c_str(), &files, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    return say(LogLevel::error,
               "cannot run clprof to write the COMPUTE_PROFILE log; run: clprof convert --to compute-profile "
               "--as-driver " +
                   log_path);
  }
  for (const uint64_t deadline = now() + kWaitLimit; waitpid(child, nullptr, WNOHANG) == 0;
       sleep_for(kMillisecond)) {
    if (now() > deadline)
      return say(LogLevel::warn,
                 "the COMPUTE_PROFILE log is still being written, by process " + std::to_string(child));
  }
  const timespec no_wait{};
  sigtimedwait(&child_ended, nullptr, &no_wait);
}

}  // namespace clprof::shim
