#pragma once

#include "export/rows/parquet_writer.hpp"
#include "model/trace.hpp"
#include "support/notice.hpp"

namespace clprof::exports {

// Writes one file, or one for each input if `output` is a folder. Returns what the user should know.
Notices convert_to_parquet(model::Trace& trace, const Table& table, const std::string& output,
                           ParquetWriter& writer);

}  // namespace clprof::exports
