#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace clprof::input {

// The number that `text` writes, times ten to the power of `places`, rounded. No double is involved, so a
// time in microseconds since 1970 keeps its nanoseconds. None if it is no number, or too large.
std::optional<int64_t> scaled_decimal(std::string_view text, int places);

}  // namespace clprof::input
