#pragma once

#include <cstdint>
#include <string>

namespace clprof::fuzz {

// Does with a file what the reading commands do, and aborts if a result breaks a promise.
// Refusing the file with an Error is fine. The high half of `choice` picks the grouping, and the low half
// an export or, past those, `explain`, `diff` or `report`.
void read_through(const std::string& path, uint8_t choice);

}  // namespace clprof::fuzz
