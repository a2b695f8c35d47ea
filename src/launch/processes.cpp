#include "launch/processes.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>

#include "settings/settings.hpp"

namespace clprof::launch {
namespace {

// Empty if the process has gone. A stream would throw if it went during the reading.
std::string read_of_process(pid_t process, const char* name) {
  std::string text;
  std::FILE* const file = std::fopen(fmt::format("/proc/{}/{}", process, name).c_str(), "re");
  if (!file) return text;
  char block[4096];
  while (const size_t size = std::fread(block, 1, sizeof block, file)) text.append(block, size);
  std::fclose(file);
  return text;
}

struct ProcessState {
  char letter = 'Z';
  pid_t parent = 0;
};

ProcessState state_of(pid_t process) {
  const std::string line = read_of_process(process, "stat");
  const size_t name_end = line.rfind(") ");
  if (name_end == std::string::npos || name_end + 4 >= line.size()) return {};
  return {line[name_end + 2], static_cast<pid_t>(std::strtol(&line[name_end + 4], nullptr, 10))};
}

}  // namespace

bool is_stopped(pid_t process) { return state_of(process).letter == 'T'; }

bool is_held(pid_t process) {
  const char letter = state_of(process).letter;
  return letter == 'T' || letter == 't';
}

std::vector<pid_t> processes_of_run(std::string_view run_id, pid_t program) {
  const std::string entry = fmt::format("{}{}={}", '\0', settings::kRunIdVariable, run_id);
  std::vector<pid_t> found;
  std::multimap<pid_t, pid_t> others;  // by parent
  std::error_code error;
  for (std::filesystem::directory_iterator folder("/proc", error), end; !error && folder != end;
       folder.increment(error)) {
    const auto process = static_cast<pid_t>(std::strtol(folder->path().filename().c_str(), nullptr, 10));
    const ProcessState state = process > 0 ? state_of(process) : ProcessState();
    if (state.letter == 'Z' || state.letter == 'X') continue;
    if (process == program || ('\0' + read_of_process(process, "environ")).find(entry) != std::string::npos) {
      found.push_back(process);
    } else {
      others.emplace(state.parent, process);
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = others.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  return found;
}

}  // namespace clprof::launch
