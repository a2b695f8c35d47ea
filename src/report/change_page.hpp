#pragma once

#include "analysis/compare/diff.hpp"

namespace clprof::report {

// A comparison as one web page, which has no scripts and loads nothing.
std::string change_page(const analysis::Diff& diff, bool all_rows);

}  // namespace clprof::report
