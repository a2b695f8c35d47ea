// The forms in which each result is printed. JSON's fields and CSV's columns are a promise to scripts: only
// add to them.
#pragma once

#include "results/views/text.hpp"

namespace clprof::analysis {
struct Diff;
struct Explanation;
struct Forecast;
struct HostSummary;
struct Inventory;
struct KernelProfiles;
struct MemoryAnswer;
struct MemoryRoles;
struct MemoryTrees;
struct Snapshot;
struct StepSummary;
struct Summary;
struct TreeSummary;
}  // namespace clprof::analysis

namespace clprof::doctor {
struct Checkup;
}

namespace clprof::results {

Text to_text(const analysis::Summary& summary, const Style& style);
std::string to_json(const analysis::Summary& summary);
std::string to_csv(const analysis::Summary& summary);

Text to_text(const analysis::StepSummary& summary, const Style& style);
std::string to_json(const analysis::StepSummary& summary);
std::string to_csv(const analysis::StepSummary& summary);

Text to_text(const analysis::HostSummary& summary, const Style& style);
std::string to_json(const analysis::HostSummary& summary);
std::string to_csv(const analysis::HostSummary& summary);

Text to_text(const analysis::TreeSummary& summary, const Style& style);
std::string to_json(const analysis::TreeSummary& summary);
std::string to_csv(const analysis::TreeSummary& summary);

Text to_text(const analysis::Explanation& explanation, const Style& style);
std::string to_json(const analysis::Explanation& explanation);
// The ledgers' parts.
std::string to_csv(const analysis::Explanation& explanation);
// For a pull request or a coding agent.
std::string to_markdown(const analysis::Explanation& explanation, const Style& style);

Text to_text(const analysis::Forecast& forecast, const Style& style);
std::string to_json(const analysis::Forecast& forecast);
std::string to_csv(const analysis::Forecast& forecast);

Text to_text(const analysis::KernelProfiles& profiles, const Style& style);
std::string to_json(const analysis::KernelProfiles& profiles);
// The launch sizes.
std::string to_csv(const analysis::KernelProfiles& profiles);

Text to_text(const analysis::MemoryAnswer& answer, const Style& style);
std::string to_json(const analysis::MemoryAnswer& answer);
std::string to_csv(const analysis::MemoryAnswer& answer);

Text to_text(const analysis::MemoryRoles& roles, const Style& style);
std::string to_json(const analysis::MemoryRoles& roles);
std::string to_csv(const analysis::MemoryRoles& roles);

Text to_text(const analysis::MemoryTrees& trees, const Style& style);
std::string to_json(const analysis::MemoryTrees& trees);
std::string to_csv(const analysis::MemoryTrees& trees);

Text to_text(const analysis::Diff& diff, const Style& style);
std::string to_json(const analysis::Diff& diff);
std::string to_csv(const analysis::Diff& diff);
// For a comment on a pull request.
std::string to_markdown(const analysis::Diff& diff, const Style& style);

Text to_text(const analysis::Inventory& inventory, const Style& style);
std::string to_json(const analysis::Inventory& inventory);

// The tables are cut so that the frame has at most `height` lines, if that is possible.
Text to_text(const analysis::Snapshot& snapshot, const Style& style, size_t height);
// On one line.
std::string to_json(const analysis::Snapshot& snapshot);

Text to_text(const doctor::Checkup& checkup, const Style& style);
std::string to_json(const doctor::Checkup& checkup);

}  // namespace clprof::results
