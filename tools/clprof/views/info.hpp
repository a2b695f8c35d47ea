#pragma once

#include "analysis/inventory.hpp"

namespace clprof::cli {

std::string as_text(const analysis::Inventory& inventory);

}  // namespace clprof::cli
