#include "core/process/process.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "core/basics/clock.hpp"
#include "core/linking/libraries.hpp"
#include "core/options.hpp"
#include "core/thread/own_threads.hpp"
#include "log/descriptor.hpp"
#include "log/format.hpp"
#include "log/privacy/readers.hpp"
#include "log/privacy/redaction.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the dynamic loader defines it
extern "C" [[gnu::visibility("default")]] void* __libc_stack_end;

namespace clprof::shim {
namespace {

uint64_t start_time;
char start_folder[PATH_MAX];
struct stat first_stderr;

pid_t own_id;
char** first_environment;

std::string_view value_among(char** entries, std::string_view name) {
  for (char** entry = entries; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(name) && text.substr(name.size()).starts_with('='))
      return text.substr(name.size() + 1);
  }
  return {};
}

std::string field_of(const std::string& status, const std::string& label) {
  const size_t at = ("\n" + status).find("\n" + label + ":\t");
  if (at == std::string::npos) return {};
  const size_t start = at + label.size() + 2;
  return status.substr(start, status.find('\n', start) - start);
}

std::vector<std::string_view> words_in(std::string_view cmdline) {
  std::vector<std::string_view> words;
  for (size_t at = 0; at < cmdline.size(); at += words.back().size() + 1)
    words.push_back(cmdline.substr(at, cmdline.find('\0', at) - at));
  return words;
}

}  // namespace

std::string read_file(const std::string& path) {
  constexpr size_t kBlock = 16 << 10, kMost = 4 << 20;
  return on_file_thread([&] {
    std::string text;
    log::Descriptor file;
    for (size_t got = file.open_to_read(path) == 0; got != 0 && text.size() < kMost;) {
      const size_t before = text.size();
      text.resize(before + kBlock);
      text.resize(before + (got = file.read(text.data() + before, kBlock, before)));
    }
    return text;
  });
}

void note_process_start() {
  if (start_time == 0) {
    if (!getcwd(start_folder, sizeof start_folder)) start_folder[0] = '\0';
    fstat(STDERR_FILENO, &first_stderr);
    // Later, as in a layer, the list may be one that setenv will free.
    if (static_cast<void*>(environ) > __libc_stack_end) first_environment = environ;
  }
  own_id = getpid();
  start_time = now();
}

bool is_own_process() { return getpid() == own_id; }

pid_t own_process_id() { return own_id; }
uint64_t process_start_time() { return start_time; }

std::string starting_folder() { return start_folder; }

bool stderr_is_safe() {
  struct stat status {};
  if (fstat(STDERR_FILENO, &status) != 0) return false;
  return (status.st_dev == first_stderr.st_dev && status.st_ino == first_stderr.st_ino) ||
         isatty(STDERR_FILENO);
}

// We set that variable at load, so without it the host has emptied its environment.
bool has_emptied_environment() { return value_among(environ, "OPENCL_LAYERS").empty(); }

std::string_view environment(std::string_view name) {
  const std::string_view value = value_among(environ, name);
  return value.empty() && has_emptied_environment() ? value_among(first_environment, name) : value;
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
  const std::string text = read_file("/proc/sys/kernel/random/boot_id");
  return text.substr(0, text.find('\n'));
}

std::string command_line() {
  std::string text = read_file("/proc/self/cmdline").substr(0, 2 * log::kMaxStringPiece);
  while (text.ends_with('\0')) text.pop_back();
  if (options().redacts) text = log::redacted_command(words_in(text));
  std::ranges::replace(text, '\0', ' ');
  return text.substr(0, log::kMaxStringPiece);
}

// An interpreter's script is the first of its arguments that is a file. With none, as with `python -m`, the
// code is most likely in the starting folder.
mode_t log_mode(const std::string& log_path) {
  constexpr size_t kMostArguments = 32;
  log::Readers readers;
  readers.narrow_to("/proc/self/exe").narrow_to(start_folder);
  const std::string text = read_file("/proc/self/cmdline");
  const std::vector<std::string_view> words = words_in(text);
  for (size_t i = 1; i < std::min(words.size(), kMostArguments); ++i) {
    const std::string path = (words[i].starts_with('/') ? "" : starting_folder() + "/").append(words[i]);
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    readers.narrow_to(path);
    break;
  }
  return readers.mode_for(log::group_of_new_file(log_path));
}

ProcessFacts facts_of(pid_t process) {
  const std::string folder = "/proc/" + std::to_string(process), status = read_file(folder + "/status");
  return {.name = field_of(status, "Name"),
          .parent = static_cast<pid_t>(std::strtol(field_of(status, "PPid").c_str(), nullptr, 10)),
          .environment = '\0' + read_file(folder + "/environ")};
}

bool is_under_debugger() {
  const std::string name =
      read_file("/proc/" + field_of(read_file("/proc/self/status"), "TracerPid") + "/comm");
  return name.find("gdb") != std::string::npos || name.find("lldb") != std::string::npos;
}

// A kernel that keeps no statistics has none for the thread that asks either.
void wait_for_new_threads(uint64_t deadline) {
  const auto has_not_run = [](const std::string& thread) {
    return read_file(thread + "/schedstat").ends_with(" 0\n");
  };
  on_file_thread([&] {
    if (has_not_run(log::thread_folder())) return;
    log::each_name_in("/proc/self/task", [&](int, const char* name) {
      while (*name != '.' && now() < deadline && has_not_run(std::string("/proc/self/task/") + name))
        usleep(200);
    });
  });
}

// The ended main thread stays in the count, as a zombie.
bool are_last_threads(uint32_t ours) {
  const std::string status = read_file("/proc/self/status");
  return field_of(status, "State").starts_with('Z') &&
         field_of(status, "Threads") == std::to_string(ours + 1);
}

}  // namespace clprof::shim
