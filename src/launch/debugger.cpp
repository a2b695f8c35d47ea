#include "launch/debugger.hpp"

#include <dlfcn.h>
#include <unistd.h>
#include <algorithm>
#include <sstream>

#include "launch/preload.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"

namespace clprof::launch {
namespace {

bool is_on_path(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access(folder.append("/").append(name).c_str(), X_OK) == 0) return true;
  }
  return false;
}

// cuda-gdb is a gdb too, so it serves OpenCL programs as well.
std::string choose_debugger(const DebugOptions& options) {
  if (!options.debugger.empty()) return options.debugger;
  if (is_on_path("cuda-gdb") && dlopen("libcuda.so.1", RTLD_LAZY)) return "cuda-gdb";
  if (!is_on_path("gdb")) throw Error("gdb: not on the PATH; install it, or name a debugger with --debugger");
  return "gdb";
}

// Stops at every launch, and goes on until the chosen one. The glob comes through the environment, so it
// stays text.
constexpr const char* kRunToMatchingKernel = R"py(python exec("""
import fnmatch, os, re
seen, glob = 0, os.environ['CLPROF_DEBUG_GLOB']
gdb.execute('run')
while gdb.selected_inferior().pid:
    if 'Grid' not in gdb.execute('info cuda kernels', to_string=True):
        break
    name = gdb.newest_frame().name() or ''
    seen += fnmatch.fnmatchcase(name, glob) or fnmatch.fnmatchcase(re.split('[<(]', name)[0], glob)
    if seen == int(os.environ['CLPROF_DEBUG_LAUNCH']):
        break
    gdb.execute('continue', to_string=True)
""")
)py";

std::string on_one_line(std::string_view script) {
  std::string line;
  for (const char letter : script.substr(0, script.size() - 1))
    line += letter == '\n' ? "\\n" : std::string(1, letter);
  return line;
}

// CUPTI is off under cuda-gdb, so the debugger has to find the kernel itself.
std::vector<std::string> cuda_commands(const settings::Settings& settings) {
  const std::string& glob = settings.break_glob;
  const bool is_plain_name = std::ranges::all_of(
      glob, [](unsigned char each) { return std::isalnum(each) || each == '_' || each == ':'; });
  std::vector<std::string> commands;
  if (is_plain_name && settings.break_launch == 1) {
    commands = {"break " + glob, "run"};
  } else {
    setenv("CLPROF_DEBUG_GLOB", glob.c_str(), 1);
    setenv("CLPROF_DEBUG_LAUNCH", std::to_string(settings.break_launch).c_str(), 1);
    commands = {"set cuda break_on_launch application", on_one_line(kRunToMatchingKernel),
                "set cuda break_on_launch none"};
  }
  commands.emplace_back("info cuda kernels");
  return commands;
}

}  // namespace

std::vector<std::string> debugger_command(const DebugOptions& options) {
  settings::Settings settings;
  if (!settings::parse_breakpoint(options.breakpoint, settings))
    throw UsageError("debug needs --break GLOB[:N], with N from 1");
  if (options.program.empty())
    throw UsageError("debug needs a program, as in: clprof debug --break 'add*' -- python test.py");
  const std::string debugger = choose_debugger(options);
  const bool is_cuda = debugger.find("cuda-gdb") != std::string::npos;

  std::vector<std::string> commands{"set breakpoint pending on", "set print thread-events off"};
  for (const std::string& each : is_cuda ? cuda_commands(settings) : std::vector<std::string>{"run"})
    commands.push_back(each);
  commands.insert(commands.end(), options.commands.begin(), options.commands.end());
  std::vector<std::string> words{debugger, options.batch ? "-batch" : "-quiet"};
  for (const std::string& command : commands) words.insert(words.end(), {"-ex", command});

  // Through env, so that only the program is preloaded, and so that it may be a script. Given a bare
  // name, gdb would look in the current folder first.
  words.insert(words.end(), {"--args", "/usr/bin/env", "CLPROF_BREAK=" + options.breakpoint});
  for (const auto& [name, value] : preload_variables()) words.push_back(fmt::format("{}={}", name, value));
  // PoCL then keeps each kernel's source, and compiles it for debugging.
  const char* const flags = std::getenv("POCL_EXTRA_BUILD_FLAGS");
  words.insert(words.end(), {fmt::format("POCL_EXTRA_BUILD_FLAGS={} -g -cl-opt-disable", flags ? flags : ""),
                             "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES=1", "PYOPENCL_NO_CACHE=1"});
  // PoCL would copy the code for each work-item of a small group, and gdb would see only the first's
  // variables.
  words.insert(words.end(), {"POCL_WORK_GROUP_METHOD=loops", "POCL_FULL_REPLICATION_THRESHOLD=0"});
  // Or a breakpoint in the kernel could be hit by an earlier launch that is still queued.
  if (!std::getenv("CLPROF_SYNC")) words.emplace_back("CLPROF_SYNC=1");
  if (is_cuda) words.insert(words.end(), {"CLPROF_CUPTI=none", "CUDA_LAUNCH_BLOCKING=1"});
  words.insert(words.end(), options.program.begin(), options.program.end());
  return words;
}

}  // namespace clprof::launch
