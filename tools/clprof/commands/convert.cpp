#include <fmt/format.h>
#include <filesystem>

#include "arguments/csv_flags.hpp"
#include "arguments/input_flags.hpp"
#include "export/compute_profile/compute_profile.hpp"
#include "export/rows/parquet.hpp"
#include "input/protect_recordings.hpp"

namespace clprof::cli {
namespace convert_command {

struct Options {
  InputFlags inputs;
  std::string output;
  std::string to;
  std::string table;
  CsvFlags csv;
  bool shows_host = false;
  bool shows_critical_path = false;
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

// One file for each context, so there is no single output.
int convert_as_driver(const Options& options) {
  if (!options.to.empty() && options.to != "compute-profile")
    throw UsageError("--as-driver goes with --to compute-profile");
  options.csv.style("compute-profile");
  options.inputs.filter();
  const std::vector<std::string> paths = options.inputs.paths();
  exports::DriverLogOptions driver{.path = options.output, .check_path = [&](const std::string& path) {
                                     input::protect_recordings(path, paths);
                                   }};
  std::string problem;
  if (!options.config.empty()) driver.config = settings::read_legacy_config(options.config, problem);
  if (!problem.empty()) throw Error("{}", problem);

  model::Trace trace = options.inputs.open(paths);
  tell(exports::feed(trace, *exports::create_driver_logs(trace.model(), driver)));
  return 0;
}

int convert(const Options& options) {
  if (options.as_driver && options.shows_host) throw UsageError("--host does not go with --as-driver");
  if (options.as_driver && !options.table.empty()) throw UsageError("--table does not go with --as-driver");
  if (options.as_driver && options.shows_critical_path)
    throw UsageError("--critical-path does not go with --as-driver");
  if (options.as_driver) return convert_as_driver(options);
  if (!options.config.empty()) throw UsageError("--config goes with --as-driver");
  if (options.output.empty()) throw UsageError("convert needs -o OUT, or -o - for stdout");
  options.inputs.filter();
  input::protect_recordings(options.output,
                            options.inputs.given());  // a worse mistake than a name with no format
  const exports::Format& format = choose_format(options);
  exports::Options choices{.csv = options.csv.style(format.name),
                           .shows_host = options.shows_host,
                           .shows_critical_path = options.shows_critical_path};
  if (options.shows_critical_path && format.create != exports::create_perfetto &&
      format.create != exports::create_chrome)
    throw UsageError("--critical-path goes with the formats perfetto and chrome");
  if (options.shows_host && !format.can_show_host)
    throw UsageError("--host goes with the formats folded and pstats");
  if (!options.table.empty()) choices.table = &row_named(exports::tables(), options.table);
  if (!options.table.empty() && !format.is_table)
    throw UsageError("--table goes with the formats csv and parquet");
  const std::vector<std::string> paths = options.inputs.paths();
  input::protect_recordings(options.output, paths);
  if (!format.create) {
    exports::ParquetWriter writer;
    model::Trace trace = options.inputs.open(paths);
    tell(exports::convert_to_parquet(trace, *choices.table, options.output, writer));
    return 0;
  }
  OutputFile out(options.output);
  model::Trace trace = options.inputs.open(paths);
  tell(exports::convert(trace, format, choices, out));
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("-o,--output", options->output, "OUT", "The file to write, or - for stdout");
  arguments.choice("--to", options->to, names_of(exports::formats()),
                   "The format. Default: by the name's ending");
  arguments.choice("--table", options->table, names_of(exports::tables()),
                   "csv, parquet: what a row is. Default: commands");
  options->csv.declare(arguments);
  arguments.flag("--host", options->shows_host,
                 "folded, pstats: the host's time, from its samples, in place of the device's");
  arguments.flag("--critical-path", options->shows_critical_path,
                 "perfetto, chrome: add a track with the critical path");
  arguments.flag("--as-driver", options->as_driver,
                 "compute-profile: write the files that COMPUTE_PROFILE asked for, not the form for nvvp");
  arguments.option("--config", options->config, "FILE",
                   "With --as-driver: a profiler config, in place of the recorded one");
  options->inputs.declare(arguments);
  return [options] { return convert(*options); };
}

}  // namespace convert_command

const Subcommand kConvert{"convert", "clprof convert -o run.csv",
                          "Write a run for a spreadsheet or a viewer.", convert_command::declare};

}  // namespace clprof::cli
