// The results of commands, as CSV.
#pragma once

#include <string>

#include "export/results.hpp"

namespace clprof::exports {

std::string to_csv(const analysis::Summary& summary);
// The summary's columns up to `bytes`, and then its own.
std::string to_csv(const analysis::StepSummary& summary);
std::string to_csv(const analysis::HostSummary& summary);
// The ledger's parts.
std::string to_csv(const analysis::Explanation& explanation);
std::string to_csv(const analysis::MemoryAnswer& answer);
std::string to_csv(const analysis::Diff& diff);

}  // namespace clprof::exports
