#pragma once

#include <string>

#include "export/results.hpp"

namespace clprof::exports {

// For a comment on a pull request.
std::string to_markdown(const analysis::Diff& diff, size_t most_rows);

}  // namespace clprof::exports
