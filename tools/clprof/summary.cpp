#include <unistd.h>

#include "inputs.hpp"
#include "summary_view.hpp"

namespace clprof::cli {
namespace {

struct Options {
  Inputs inputs;
  std::string by = "name";
  std::string format = "text";
  SummaryView::Style style;
};

int summarize(const Options& options) {
  trace::Trace trace = options.inputs.open();
  const SummaryView view(trace, row_named(analysis::groupings(), options.by));
  print(options.format == "csv"    ? view.csv()
        : options.format == "json" ? view.json()
                                   : view.text(Terminal(STDOUT_FILENO), options.style));
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--by", options->by, names_of(analysis::groupings()),
                   "What a row stands for. Default: name");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->style.all_rows, "Show every row of a long table");
  arguments.flag("--full-names", options->style.full_names, "Do not shorten long names");
  options->inputs.declare(arguments);
  return [options] { return summarize(*options); };
}

}  // namespace

const Subcommand kSummary{"summary", "clprof summary clprof-*.clprof --by queue",
                          "Show where device time went.", declare};

}  // namespace clprof::cli
