// What `--format json` prints. The fields are a promise to scripts: only add to them.
#pragma once

#include <string>

#include "export/results.hpp"

namespace clprof::exports {

std::string to_json(const analysis::Summary& summary);
std::string to_json(const analysis::StepSummary& summary);
std::string to_json(const analysis::HostSummary& summary);
std::string to_json(const analysis::Explanation& explanation);
std::string to_json(const analysis::MemoryAnswer& answer);
std::string to_json(const analysis::Diff& diff);
std::string to_json(const analysis::Inventory& inventory);
// On one line.
std::string to_json(const analysis::Snapshot& snapshot);
std::string to_json(const doctor::Checkup& checkup);

}  // namespace clprof::exports
