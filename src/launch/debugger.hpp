#pragma once

#include <string>
#include <vector>

namespace clprof::launch {

struct DebugOptions {
  std::string breakpoint;
  std::string debugger;  // empty to have one chosen
  std::vector<std::string> commands;
  bool batch = false;
  std::vector<std::string> program;
};

// The command line that runs the program in a debugger, and stops at a kernel. Throws Error.
std::vector<std::string> debugger_command(const DebugOptions& options);

}  // namespace clprof::launch
