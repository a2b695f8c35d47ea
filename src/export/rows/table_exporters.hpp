#pragma once

#include "export/exporter.hpp"

namespace clprof::exports {

// The CSV of any table. That of commands has a faster writer of its own.
std::unique_ptr<Exporter> create_table_csv(OutputFile& out, const Options& options);

}  // namespace clprof::exports
