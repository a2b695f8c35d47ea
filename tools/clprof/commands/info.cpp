#include "analysis/inventory.hpp"
#include "arguments/input_flags.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace info_command {

struct Options {
  InputFlags inputs;
  std::string format = "text";
  bool strict = false;
};

int inform(const Options& options) {
  model::Trace trace = options.inputs.open();
  const analysis::Inventory inventory = analysis::take_inventory(trace);
  tell(inventory.completeness.notices());
  print_as(options.format, inventory);
  return options.strict && !inventory.completeness.is_complete() ? 1 : 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.flag("--strict", options->strict, "Exit with status 1 unless the recording is complete");
  arguments.choice("--format", options->format, {"text", "json"}, "Default: text");
  options->inputs.declare(arguments);
  return [options] { return inform(*options); };
}

}  // namespace info_command

const Subcommand kInfo{"info", "clprof info --strict", "Show what was recorded, and whether it is complete.",
                       info_command::declare};

}  // namespace clprof::cli
