#include "export/rows/parquet.hpp"

#include <filesystem>

#include "analysis/completeness.hpp"
#include "input/protect_recordings.hpp"
#include "support/error.hpp"

namespace clprof::exports {
namespace {

// Each file to write, with the index of its input. All are checked before any is written.
std::map<std::string, size_t> plan_files(const model::Trace& trace, const std::filesystem::path& folder) {
  const auto reports = trace.reports();
  std::map<std::string, size_t> files;
  for (size_t input = 0; input < reports.size(); ++input) {
    if (!trace.filter().keeps(*reports[input]->process)) continue;
    const std::filesystem::path log = reports[input]->path;
    const std::string name = (folder / (log.extension() == ".clprof" ? log.stem() : log.filename()));
    const auto [file, is_new] = files.try_emplace(name + ".parquet", input);
    if (!is_new) {
      throw Error("{} and {} would both become {}; rename one, or convert them into different folders",
                  reports[file->second]->path, log.string(), file->first);
    }
    input::protect_recordings(file->first, {});
  }
  return files;
}

}  // namespace

Notices convert_to_parquet(model::Trace& trace, const Table& table, const std::string& output,
                           ParquetWriter& writer) {
  analysis::Completeness completeness(trace);
  const auto write_file = [&](const std::string& path, std::optional<size_t> input) {
    OutputFile out(path);
    const auto rows = table.create(TimeOrigin::unix_epoch);
    input ? trace.read_input(*input, {rows.get(), &completeness}) : trace.read({rows.get(), &completeness});
    writer.write(*rows, out);
    out.commit();
  };
  std::error_code error;
  if (output.ends_with('/') || (output != "-" && std::filesystem::is_directory(output, error))) {
    const auto files = plan_files(trace, output);
    std::filesystem::create_directories(output, error);
    if (error) throw Error("{}: cannot create: {}", output, error.message());
    for (const auto& [path, input] : files) write_file(path, input);
  } else {
    write_file(output, std::nullopt);
  }

  Notices notices = completeness.notices_with_verdict();
  for (const model::InputReport* report : trace.reports()) {
    if (report->process->start_wall_time == 0 && trace.filter().keeps(*report->process))
      notices.emplace_back(report->path + ": has no wall-clock time, so its times count from its own start");
  }
  return notices;
}

}  // namespace clprof::exports
