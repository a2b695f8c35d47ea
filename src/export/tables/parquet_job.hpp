// How `clprof convert` passes its job to clprof-parquet, which is apart so that clprof needs no Arrow.
#pragma once

#include "model/filter.hpp"

namespace clprof::exports {

struct ParquetJob {
  std::vector<std::string> paths;
  model::Filter filter;
  std::vector<std::string> skipped_packages;
  std::string output;
};

// Replaces this process. Throws Error if that tool is missing.
[[noreturn]] void become_parquet_tool(const ParquetJob& job);

// The other end. Throws UsageError if this process was not started that way.
ParquetJob receive_parquet_job();

}  // namespace clprof::exports
