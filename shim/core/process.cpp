#include "core/process.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "core/clock.hpp"
#include "core/libraries.hpp"
#include "log/format.hpp"

namespace clprof::shim {
namespace {

uint64_t start_time;
char start_folder[PATH_MAX];
struct stat first_stderr;

std::string read_start_of(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  std::string text(log::kMaxStringPiece, '\0');
  text.resize(std::max<ssize_t>(read(descriptor, text.data(), text.size()), 0));
  close(descriptor);
  return text;
}

}  // namespace

void note_process_start() {
  if (start_time == 0) {
    if (!getcwd(start_folder, sizeof start_folder)) start_folder[0] = '\0';
    fstat(STDERR_FILENO, &first_stderr);
  }
  start_time = now();
}

uint64_t process_start_time() { return start_time; }

std::string starting_folder() { return start_folder; }

bool stderr_is_safe() {
  struct stat status {};
  if (fstat(STDERR_FILENO, &status) != 0) return false;
  return (status.st_dev == first_stderr.st_dev && status.st_ino == first_stderr.st_ino) ||
         isatty(STDERR_FILENO);
}

std::string_view environment(std::string_view name) {
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(name) && text.substr(name.size()).starts_with('='))
      return text.substr(name.size() + 1);
  }
  return {};
}

void set_environment(const char* name, const std::string& value) {
  if (void* const libc_setenv = find_next("setenv")) {
    reinterpret_cast<decltype(&setenv)>(libc_setenv)(name, value.c_str(), 1);
  }
}

std::string host_name() {
  char name[HOST_NAME_MAX + 1] = {};
  return gethostname(name, sizeof name - 1) == 0 ? name : "unknown";
}

std::string boot_id() {
  const std::string text = read_start_of("/proc/sys/kernel/random/boot_id");
  return text.substr(0, text.find('\n'));
}

std::string command_line() {
  std::string text = read_start_of("/proc/self/cmdline");
  while (text.ends_with('\0')) text.pop_back();
  std::ranges::replace(text, '\0', ' ');
  return text;
}

bool is_under_debugger() {
  constexpr std::string_view kLabel = "TracerPid:\t";
  const std::string status = read_start_of("/proc/self/status");
  const size_t at = status.find(kLabel);
  if (at == std::string::npos) return false;
  const std::string tracer = status.substr(at + kLabel.size(), status.find('\n', at) - at - kLabel.size());
  const std::string name = read_start_of(("/proc/" + tracer + "/comm").c_str());
  return name.find("gdb") != std::string::npos || name.find("lldb") != std::string::npos;
}

// The ended main thread stays in the count, as a zombie.
bool is_last_thread() {
  const std::string status = read_start_of("/proc/self/status");
  return status.find("\nState:\tZ") != std::string::npos &&
         status.find("\nThreads:\t2\n") != std::string::npos;
}

}  // namespace clprof::shim
