#include "core/lifecycle/legacy_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/diagnostics.hpp"
#include "core/linking/libraries.hpp"

namespace clprof::shim {
namespace {

constexpr const char* kScript = R"(
  unset LD_PRELOAD
  status=$1 tool=$2 speaks=$3
  shift 3
  [ "$speaks" ] || exec 2>/dev/null
  for log; do
    "$tool" convert --to compute-profile --as-driver "$log" </dev/null
    [ $? -lt 126 ] || printf '%s %s\n' "clprof: error: cannot run clprof to write the COMPUTE_PROFILE log; run:" \
      "clprof convert --to compute-profile --as-driver $log" >&2
  done
  exit "$status"
)";
constexpr size_t kWordsBeforeLogs = 7, kMostLogs = 1024;

constinit std::array<const char*, kWordsBeforeLogs + kMostLogs + 1> words{};
constinit std::array<char, 256 << 10> log_paths{};
CLPROF_PER_PROCESS size_t logs_wanted = 0;
CLPROF_PER_PROCESS size_t log_paths_used = 0;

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

// An exec drops the handlers but not the timers, so a signal that the program lived with would end the shell.
void ignore_handled_signals() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    const bool is_needed = signal == SIGCHLD || signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    if (!is_needed && sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL)
      std::signal(signal, SIG_IGN);
  }
}

}  // namespace

void want_legacy_logs(const char* log_path) {
  const size_t size = std::strlen(log_path) + 1;
  if (logs_wanted == kMostLogs || log_paths_used + size > log_paths.size())
    return say(LogLevel::warn, "too many killed processes are waiting for their COMPUTE_PROFILE logs");
  words[kWordsBeforeLogs + logs_wanted++] =
      static_cast<char*>(std::memcpy(&log_paths[log_paths_used], log_path, size));
  log_paths_used += size;
}

void write_legacy_logs(int status, Streams streams) {
  if (logs_wanted == 0) return;
  std::array<char, 4> number{};
  std::to_chars(number.begin(), number.end(), status & 0xff);
  Path tool;
  const std::array<const char*, kWordsBeforeLogs> first{
      "sh", "-c", kScript, "clprof", number.data(), tool_path(tool), would_say(LogLevel::warn) ? "yes" : ""};
  std::ranges::copy(first, words.begin());
  words[kWordsBeforeLogs + std::exchange(logs_wanted, 0)] = nullptr;
  if (streams == Streams::flushed) fcloseall();  // in glibc, just what exit does next
  ignore_handled_signals();
  execv("/bin/sh", const_cast<char**>(words.data()));
  say(LogLevel::error,
      "cannot run /bin/sh to write the COMPUTE_PROFILE log; run: clprof convert --to compute-profile "
      "--as-driver");
}

}  // namespace clprof::shim
