#include <memory>

#include "arguments/command.hpp"
#include "launch/debugger.hpp"
#include "launch/program.hpp"

namespace clprof::cli {
namespace debug_command {

using Options = launch::DebugOptions;

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("--break", options->breakpoint, "GLOB[:N]",
                   "Stop at the Nth launch of a matching kernel. Default N: 1");
  arguments.option("--debugger", options->debugger, "PATH",
                   "Default: cuda-gdb where there is a CUDA driver, else gdb");
  arguments.options("--ex", options->commands, "COMMAND", "A debugger command to run once stopped");
  arguments.flag("--batch", options->batch, "Quit after those commands");
  arguments.program(options->program);
  return [options]() -> int { launch::become(launch::debugger_command(*options)); };
}

}  // namespace debug_command

const Subcommand kDebug{"debug", "clprof debug --break 'add*:3' -- python vector_add.py",
                        "Run a program in a debugger, and stop at a kernel.", debug_command::declare};

}  // namespace clprof::cli
