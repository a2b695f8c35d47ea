#include "doctor/child.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <optional>
#include <thread>

#include "support/file.hpp"
#include "support/units.hpp"

namespace clprof::doctor {
namespace {

// Each message is one of these, its text, and a NUL.
constexpr char kLine = 'L', kFailure = 'F', kDone = 'D';

[[noreturn]] void answer(File& messages, const std::function<void(const Say&)>& probe) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, standard);

  const auto send = [&](char kind, const std::string& text) { messages.write(kind + text + '\0'); };
  try {
    probe([&](const std::string& line) { send(kLine, line); });
    send(kDone, "");
  } catch (const std::exception& error) {
    send(kFailure, error.what());
  }
  _exit(0);
}

std::optional<int> wait_status(pid_t child, std::chrono::nanoseconds limit) {
  const auto start = std::chrono::steady_clock::now();
  for (int status = 0; std::chrono::steady_clock::now() - start < limit;) {
    if (waitpid(child, &status, WNOHANG) == child) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return std::nullopt;
}

}  // namespace

Answer ask_child(uint64_t time_limit, const std::function<void(const Say&)>& probe) {
  const int descriptor = memfd_create("answer", MFD_CLOEXEC);
  if (descriptor < 0) throw_system_error("doctor", "make a file in memory");
  File messages(descriptor, "doctor");
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw_system_error("doctor", "start a process");
  if (child == 0) answer(messages, probe);
  setpgid(child, child);

  Answer result;
  if (const std::optional<int> status = wait_status(child, std::chrono::nanoseconds(time_limit)); !status) {
    // Not waited for: a process stuck in a kernel driver may never die.
    kill(-child, SIGKILL);
    result.failure = "no answer within " + format_duration(time_limit);
  } else if (WIFSIGNALED(*status)) {
    result.failure = fmt::format("crashed ({})", strsignal(WTERMSIG(*status)));
  } else {
    result.failure = fmt::format("ended the process with status {}", WEXITSTATUS(*status));
  }

  std::string bytes(messages.size(), '\0');
  bytes.resize(messages.read_at(bytes.data(), bytes.size(), 0));
  for (size_t from = 0, to = 0; (to = bytes.find('\0', from)) != std::string::npos; from = to + 1) {
    const std::string text = bytes.substr(from + 1, to - from - 1);
    if (bytes[from] == kLine) {
      result.lines.push_back(text);
    } else {
      result.failure = text;
    }
  }
  return result;
}

Library::Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY)) {
  if (!handle_) throw Error("{}", dlerror());
}

std::string Library::path() const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) throw Error("{}", dlerror());
  return map->l_name;
}

}  // namespace clprof::doctor
