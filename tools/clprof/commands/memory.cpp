#include "analysis/memory/roles.hpp"
#include "analysis/tree/memory_tree.hpp"
#include "arguments/input_flags.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

namespace memory_command {

struct Options {
  InputFlags inputs;
  analysis::MemoryQuestion question;
  std::string at;
  std::string by;
  bool is_tree = false;
  std::string format = "text";
  results::Style style = style_of();
};

analysis::MemoryQuestion question_of(const Options& options) {
  using analysis::Moment;
  analysis::MemoryQuestion question = options.question;
  if (options.is_tree && !options.by.empty()) throw UsageError("give only one of --tree and --by");
  if (question.of_driver && options.by == analysis::kByRole)
    throw UsageError("only tensors have roles, so give only one of --driver and --by role");
  if (!options.by.empty()) question.by = options.by;
  for (const Moment moment : {Moment::peak, Moment::end, Moment::failure}) {
    if (options.at == to_string(moment)) question.moment = moment;
  }
  if (question.moment || options.at.empty()) return question;
  const auto time = settings::parse_duration(options.at);
  if (!time) throw UsageError("--at: '{}' is not peak, end, failure or a time, such as 1.5s", options.at);
  question.moment = Moment::time;
  question.time = static_cast<model::Time>(*time);
  return question;
}

int show(const Options& options) {
  const analysis::MemoryQuestion question = question_of(options);
  if (const model::Filter filter = options.inputs.filter();
      filter.splits_operators() || !filter.modules.empty())
    throw UsageError("--name, --kind and --module pick commands, which hold no memory");
  model::Trace trace = options.inputs.open();
  const auto print = [&](const auto& result, const analysis::MemoryAnswer& answer) {
    tell(answer.completeness.notices());
    if (options.format == "csv" && answer.use.devices.empty()) tell(answer.use.limits);
    print_as(options.format, result, options.style);
  };
  if (options.is_tree) {
    const analysis::MemoryTrees trees =
        analysis::measure_memory_trees(trace, question, analysis::TreeOptions::with(options.style.all_rows));
    print(trees, trees.answer);
  } else if (question.by == analysis::kByRole) {
    const analysis::MemoryRoles roles = analysis::measure_memory_roles(trace, question);
    print(roles, roles.answer);
  } else {
    const analysis::MemoryAnswer answer = analysis::measure_memory(trace, question);
    print(answer, answer);
  }
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("--at", options->at, "MOMENT",
                   "peak, end, failure, or a time such as 1.5s. Default: the last failure, or else the peak");
  arguments.choice("--by", options->by, analysis::kMemoryKeys, "What a row stands for. Default: line");
  arguments.flag("--tree", options->is_tree, "Show the holders from the top down, as a call tree");
  arguments.flag("--driver", options->question.of_driver,
                 "Show the driver's allocations in place of PyTorch's tensors");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->style.all_rows, "Show every row of a long table");
  options->inputs.declare(arguments);
  return [options] { return show(*options); };
}

}  // namespace memory_command

const Subcommand kMemory{"memory", "clprof memory --by function",
                         "Show who held the device's memory, at its peak or when it ran out.",
                         memory_command::declare};

}  // namespace clprof::cli
