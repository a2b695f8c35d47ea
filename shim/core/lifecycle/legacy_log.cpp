#include "core/lifecycle/legacy_log.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "core/basics/clock.hpp"
#include "core/diagnostics.hpp"
#include "core/linking/libraries.hpp"
#include "core/process/hidden_process.hpp"

namespace clprof::shim {
namespace {

constexpr uint64_t kWaitLimit = 60 * kSecond;

using Path = std::array<char, PATH_MAX + sizeof CLPROF_BIN_FROM_LIBRARY + sizeof "../tools/clprof/clprof">;

// As installed, in the build tree, or else on the PATH.
const char* tool_path(Path& path) {
  char* const slash = realpath(own_path(), path.data()) ? std::strrchr(path.data(), '/') : nullptr;
  for (const char* relative : {CLPROF_BIN_FROM_LIBRARY, "../tools/clprof", "."}) {
    if (slash && stpcpy(stpcpy(slash + 1, relative), "/clprof") && access(path.data(), X_OK) == 0)
      return path.data();
  }
  return "clprof";
}

}  // namespace

Conversion run_legacy_converter(const char* log_path, bool waits) {
  Path buffer;
  const char* const tool = tool_path(buffer);
  const std::array<const char*, 7> words{tool, "convert", "--to", "compute-profile", "--as-driver", log_path};
  const bool may_speak = would_say(LogLevel::warn);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  if (!may_speak) dup2(nothing, STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);  // to none
  pid_t child = 0;
  if (posix_spawnp(&child, tool, nullptr, &attributes, const_cast<char**>(words.data()), environ) != 0)
    return Conversion::not_started;
  for (const uint64_t deadline = now() + kWaitLimit; waits && now() < deadline; sleep_for(kMillisecond)) {
    if (syscall(SYS_wait4, child, nullptr, WNOHANG, nullptr) != 0) return Conversion::done;
  }
  return Conversion::under_way;
}

void write_legacy_logs(const std::string& log_path, bool waits) {
  Conversion outcome = Conversion::under_way;
  const auto convert = [&] { outcome = run_legacy_converter(log_path.c_str(), waits); };
  in_hidden_process(std::ref(convert));
  if (outcome == Conversion::under_way) say(LogLevel::warn, "the COMPUTE_PROFILE log is still being written");
  if (outcome == Conversion::not_started) {
    say(LogLevel::error,
        "cannot run clprof to write the COMPUTE_PROFILE log; run: clprof convert --to compute-profile "
        "--as-driver " +
            log_path);
  }
}

}  // namespace clprof::shim
