// clprof-parquet: the part of `clprof convert` that needs Apache Arrow.
#include <filesystem>

#include "analysis/completeness.hpp"
#include "export/tables/parquet_job.hpp"
#include "input/open.hpp"
#include "input/protect_recordings.hpp"
#include "rows.hpp"
#include "support/error.hpp"

namespace clprof::parquet_tool {
namespace {

namespace fs = std::filesystem;

// Each file to write, with the index of its input. All are checked before any is written.
std::map<std::string, size_t> plan_files(const model::Trace& trace, const fs::path& folder) {
  const auto reports = trace.reports();
  std::map<std::string, size_t> files;
  for (size_t input = 0; input < reports.size(); ++input) {
    if (!trace.filter().keeps(*reports[input]->process)) continue;
    const fs::path log = reports[input]->path;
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

void write_file(const std::string& path, auto&& read_into) {
  OutputFile out(path);
  Rows rows;
  read_into(rows);
  rows.write(out);
  out.commit();
}

void convert(const exports::ParquetJob& job) {
  model::Trace trace = input::open_trace(job.paths, job.filter, job.skipped_packages);
  analysis::Completeness completeness(trace);
  std::error_code error;
  if (job.output.ends_with('/') || (job.output != "-" && fs::is_directory(job.output, error))) {
    const auto files = plan_files(trace, job.output);
    fs::create_directories(job.output, error);
    if (error) throw Error("{}: cannot create: {}", job.output, error.message());
    for (const auto& file : files)
      write_file(file.first, [&](Rows& rows) { trace.read_input(file.second, {&rows, &completeness}); });
  } else {
    write_file(job.output, [&](Rows& rows) { trace.read({&rows, &completeness}); });
  }

  tell(completeness.notices_with_verdict());
  for (const model::InputReport* report : trace.reports()) {
    if (report->process->start_wall_time == 0 && trace.filter().keeps(*report->process))
      notice(report->path + ": has no wall-clock time, so its times count from its own start");
  }
}

}  // namespace
}  // namespace clprof::parquet_tool

int main() {
  return clprof::exit_status_of([] {
    clprof::parquet_tool::convert(clprof::exports::receive_parquet_job());
    return 0;
  });
}
