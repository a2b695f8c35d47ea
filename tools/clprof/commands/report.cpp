#include "report/report.hpp"
#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "input/protect_recordings.hpp"
#include "settings/settings.hpp"

namespace clprof::cli {
namespace report_command {

struct Options {
  InputFlags inputs;
  StepFlags steps;
  std::string output;
  std::string max_size;
  bool no_source_text = false;
};

size_t size_limit(const std::string& text) {
  if (text.empty()) return report::kUsualLimit;
  const auto size = settings::parse_size(text);
  if (!size || *size < report::kLeastLimit || *size > report::kGreatestLimit) {
    throw UsageError("--max-size: '{}' is not a size from {}K to {}M", text, report::kLeastLimit >> 10,
                     report::kGreatestLimit >> 20);
  }
  return *size;
}

int write_report(const Options& options) {
  if (options.output.empty()) throw UsageError("report needs -o OUT.html, or -o - for stdout");
  const report::Options choices{.limit = size_limit(options.max_size),
                                .has_source_text = !options.no_source_text,
                                .steps = options.steps.hint()};
  options.inputs.filter();
  const std::vector<std::string> paths = options.inputs.paths();
  input::protect_recordings(options.output, paths);

  OutputFile out(options.output);
  model::Trace trace = options.inputs.open(paths);
  tell(report::write(trace, choices, out));
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("-o,--output", options->output, "OUT", "The HTML file to write, or - for stdout");
  arguments.option("--max-size", options->max_size, "SIZE",
                   "Show less detail to stay under this size, such as 2M. Default: 10 MB");
  arguments.flag("--no-source-text", options->no_source_text, "Name source lines, but leave their text out");
  options->steps.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return write_report(*options); };
}

}  // namespace report_command

const Subcommand kReport{"report", "clprof report -o run.html",
                         "Put all of a run on one web page, to read or to share.", report_command::declare};

}  // namespace clprof::cli
