// Kineto prints its JSON from format strings, and escapes little. These are its known flaws.
#pragma once

#include <string>

namespace clprof::input {

// Makes JSON of a piece of a trace that has any of these:
// - a key with no value, or with a bare N/A, nan or inf;
// - bare backslashes, quotes or control characters in a string.
// Any other fault is left in it.
std::string repaired_json(std::string_view text);

}  // namespace clprof::input
