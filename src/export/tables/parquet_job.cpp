#include "export/tables/parquet_job.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <filesystem>

#include "export/json/values.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::exports {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTool = "clprof-parquet";
// It holds a descriptor, whose file has the job as CBOR. Unlike JSON, that can hold any path.
constexpr const char* kJobVariable = "CLPROF_PARQUET_JOB";

auto fields_of(auto& job) {
  auto& [paths, filter, skipped, output] = job;
  auto& [names, modules, kinds, devices, ranks, from, until, wants_whole_job] = filter;
  return std::tie(paths, skipped, output, names, modules, kinds, devices, ranks, from, until,
                  wants_whole_job);
}

std::string tool_path() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  // The second is its place in a build folder.
  for (const fs::path& path : {folder / kTool, folder.parent_path() / "parquet" / kTool}) {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
  }
  throw Error(
      "{}: not found. Parquet needs this optional program: build it with 'tools/dev parquet', or with Apache "
      "Arrow and -Dparquet=enabled, and install again",
      (folder / kTool).string());
}

}  // namespace

void become_parquet_tool(const ParquetJob& job) {
  const std::string tool = tool_path();
  const int descriptor = memfd_create(kTool, 0);
  if (descriptor < 0) throw_system_error(tool, "run");
  std::string bytes;
  Json::to_cbor(Json(fields_of(job)), bytes);
  File file(descriptor, tool);
  file.write(bytes);
  setenv(kJobVariable, std::to_string(descriptor).c_str(), 1);
  execl(tool.c_str(), tool.c_str(), nullptr);
  throw_system_error(tool, "run");
}

ParquetJob receive_parquet_job() {
  const char* const descriptor = std::getenv(kJobVariable);
  if (!descriptor) throw UsageError("{} is run by: clprof convert INPUT --to parquet -o OUT", kTool);
  const File file(std::stoi(descriptor), kJobVariable);
  std::string bytes(file.size(), '\0');
  bytes.resize(file.read_at(bytes.data(), bytes.size(), 0));
  const Json values = Json::from_cbor(bytes);
  ParquetJob job;
  size_t next = 0;
  std::apply([&](auto&... field) { (values.at(next++).get_to(field), ...); }, fields_of(job));
  return job;
}

}  // namespace clprof::exports
