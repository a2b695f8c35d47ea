#include <fmt/format.h>

#include <filesystem>

#include "arguments/csv_flags.hpp"
#include "arguments/input_flags.hpp"
#include "export/compute_profile/compute_profile.hpp"
#include "export/exporter.hpp"
#include "parquet_handover.hpp"
#include "protect_recordings.hpp"
#include "support/error.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace {

struct Options {
  Inputs inputs;
  std::string output;
  std::string to;
  CsvFlags csv;
  bool as_driver = false;
  std::string config;
};

const exports::Format& choose_format(const Options& options) {
  if (!options.to.empty()) return row_named(exports::formats(), options.to);
  if (options.output == "-") return row_named(exports::formats(), "csv");
  std::string extension = std::filesystem::path(options.output).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const exports::Format& format : exports::formats()) {
    if (std::ranges::count(format.extensions, extension) != 0) return format;
  }
  throw UsageError("{}: the name does not tell the format; add --to with one of {}", options.output,
                   fmt::join(names_of(exports::formats()), ", "));
}

void report(const trace::Trace& trace, const analysis::Completeness& completeness,
            const std::vector<std::string>& notices) {
  report_problems(trace, completeness);
  report_incomplete(completeness);
  for (const std::string& each : notices) notice(each);
}

// One file for each context, so there is no single output.
int convert_as_driver(const Options& options) {
  if (!options.to.empty() && options.to != "compute-profile")
    throw UsageError("--as-driver goes with --to compute-profile");
  options.csv.style("compute-profile");
  options.inputs.filter();
  const std::vector<std::string> paths = options.inputs.paths();
  exports::DriverLogOptions driver{.path = options.output, .check_path = [&](const std::string& path) {
                                     protect_recordings(path, paths);
                                   }};
  std::string problem;
  if (!options.config.empty()) driver.config = settings::read_legacy_config(options.config, problem);
  if (!problem.empty()) throw Error("{}", problem);

  trace::Trace trace = options.inputs.open(paths);
  analysis::Completeness completeness(trace);
  const auto exporter = exports::create_driver_logs(trace.model(), driver);
  trace.read({exporter.get(), &completeness});
  report(trace, completeness, exporter->finish());
  return 0;
}

int convert(const Options& options) {
  if (options.as_driver) return convert_as_driver(options);
  if (!options.config.empty()) throw UsageError("--config goes with --as-driver");
  if (options.output.empty()) throw UsageError("convert needs -o OUT, or -o - for stdout");
  options.inputs.filter();
  protect_recordings(options.output, options.inputs.given());  // a worse mistake than a name with no format
  const exports::Format& format = choose_format(options);
  const exports::Options choices{.csv = options.csv.style(format.name)};
  if (format.name == std::string_view("parquet")) become_parquet_tool({options.inputs, options.output});
  const std::vector<std::string> paths = options.inputs.paths();
  protect_recordings(options.output, paths);

  OutputFile out(options.output);
  trace::Trace trace = options.inputs.open(paths);
  analysis::Completeness completeness(trace);
  auto exporter = format.create(trace.model(), out, choices);
  trace.read({exporter.get(), &completeness});
  const std::vector<std::string> notices = exporter->finish();
  exporter.reset();
  out.commit();

  report(trace, completeness, notices);
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("-o,--output", options->output, "OUT", "The file to write, or - for stdout");
  arguments.choice("--to", options->to, names_of(exports::formats()),
                   "The format. Default: by the name's ending");
  options->csv.declare(arguments);
  arguments.flag("--as-driver", options->as_driver,
                 "compute-profile: write the files that COMPUTE_PROFILE asked for, not the form for nvvp");
  arguments.option("--config", options->config, "FILE",
                   "With --as-driver: a profiler config, in place of the recorded one");
  options->inputs.declare(arguments);
  return [options] { return convert(*options); };
}

}  // namespace

const Subcommand kConvert{"convert", "clprof convert -o run.csv",
                          "Write a run for a spreadsheet or a viewer.", declare};

}  // namespace clprof::cli
