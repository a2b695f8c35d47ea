#include <fmt/format.h>

#include <filesystem>

#include "csv_flags.hpp"
#include "export/exporter.hpp"
#include "inputs.hpp"
#include "parquet_handover.hpp"
#include "support/error.hpp"
#include "terminal.hpp"
#include "trace/discovery.hpp"

namespace clprof::cli {
namespace {

struct Options {
  Inputs inputs;
  std::string output;
  std::string to;
  CsvFlags csv;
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

void protect_recordings(const std::string& output, const std::vector<std::string>& inputs) {
  if (output == "-") return;
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, output, ignored)) {
      throw Error("{}: is an input, and is not overwritten; choose another name", output);
    }
  }
  if (std::error_code ignored; std::filesystem::is_regular_file(output, ignored) && trace::is_log(output)) {
    throw Error("{}: is a clprof log, and is not overwritten; choose another name", output);
  }
}

int convert(const Options& options) {
  if (options.output.empty()) throw UsageError("convert needs -o OUT, or -o - for stdout");
  options.inputs.filter();
  const std::vector<std::string> paths = options.inputs.paths();
  protect_recordings(options.output, paths);
  const exports::Format& format = choose_format(options);
  const exports::Options choices{.csv = options.csv.style(format.name)};
  if (format.name == std::string_view("parquet"))
    become_parquet_tool({options.inputs, options.output}, paths);

  OutputFile out(options.output);
  trace::Trace trace = options.inputs.open(paths);
  analysis::Completeness completeness(trace);
  auto exporter = format.create(trace.model(), out, choices);
  trace.read({exporter.get(), &completeness});
  const std::vector<std::string> notices = exporter->finish();
  exporter.reset();
  out.commit();

  report_problems(trace, completeness);
  if (!completeness.is_complete()) notice(completeness.verdict());
  for (const std::string& each : notices) notice(each);
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("-o,--output", options->output, "OUT", "The file to write, or - for stdout");
  arguments.choice("--to", options->to, names_of(exports::formats()),
                   "The format. Default: by the name's ending");
  options->csv.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return convert(*options); };
}

}  // namespace

const Subcommand kConvert{"convert", "clprof convert clprof-*.clprof -o run.csv",
                          "Write a run for a spreadsheet or a viewer.", declare};

}  // namespace clprof::cli
