#pragma once

#include "analysis/host/host_summary.hpp"
#include "views/summary.hpp"

namespace clprof::cli {

std::string as_text(const analysis::HostSummary& summary, const Terminal& terminal, SummaryStyle style);

}  // namespace clprof::cli
