#include "analysis/kernels/kernel_profile.hpp"
#include "arguments/input_flags.hpp"
#include "support/error.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace kernel_command {

struct Options {
  InputFlags inputs;
  std::vector<std::string> counter_files;
  std::string format = "text";
  results::Style style = style_of();
};

int describe(const Options& options) {
  std::vector<input::CountedLaunch> counters;
  for (const std::string& path : options.counter_files)
    std::ranges::move(input::read_counters(path), std::back_inserter(counters));
  std::optional<model::Trace> trace;
  if (counters.empty() || !options.inputs.given().empty()) {
    trace.emplace(options.inputs.open());
  } else if (options.format == "csv") {
    throw UsageError(
        "the CSV is of a run's launches, so give a run, or use --format json for counters alone");
  }
  const analysis::KernelProfiles profiles =
      trace ? analysis::profile_kernels(*trace, counters)
            : analysis::profile_counted_kernels(counters, options.inputs.filter());
  if (profiles.completeness) tell(profiles.completeness->notices_with_verdict());
  tell(profiles.notices);
  print_as(options.format, profiles, options.style);
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.options(
      "--counters", options->counter_files, "FILE",
      "Hardware counters, from ncu --csv or in a torch.profiler trace. With no INPUT, only these are shown");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--full-names", options->style.full_names, "Do not shorten names");
  arguments.flag("--all", options->style.all_rows, "Show every kernel, size and line");
  options->inputs.declare(arguments);
  return [options] { return describe(*options); };
}

}  // namespace kernel_command

const Subcommand kKernel{"kernel", "clprof kernel --name 'gemm*'",
                         "Show the hottest kernels' launch sizes, occupancy and counters.",
                         kernel_command::declare};

}  // namespace clprof::cli
