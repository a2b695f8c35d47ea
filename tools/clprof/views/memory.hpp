#pragma once

#include "analysis/memory/memory_use.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

std::string as_text(const analysis::MemoryUse& use, const Terminal& terminal, bool all_rows);

}  // namespace clprof::cli
