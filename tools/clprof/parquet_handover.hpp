// How `clprof convert` passes its job to clprof-parquet, which is apart so that clprof needs no Arrow.
#pragma once

#include "arguments/input_flags.hpp"

namespace clprof::cli {

struct ParquetJob {
  Inputs inputs;
  std::string output;
};

// Replaces this process. Throws Error if that tool is missing.
[[noreturn]] void become_parquet_tool(ParquetJob job);

// The other end. Throws UsageError.
ParquetJob parse_parquet_job(const std::vector<std::string>& words);

}  // namespace clprof::cli
