#pragma once

#include <string>

namespace clprof::exports {

inline constexpr std::string_view kCsvLineEnd = "\r\n";

// An RFC 4180 field, in UTF-8, that no spreadsheet takes for a formula.
std::string csv_field(std::string_view text);

}  // namespace clprof::exports
