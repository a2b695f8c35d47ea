#pragma once

#include <string>
#include <vector>

namespace clprof {

using Cut = std::string (*)(std::string_view text, size_t width);

// Cuts each text to the width. Those that would then read alike end with the words in which they differ, as
// in "scale<... [double]", or failing that with a number.
std::vector<std::string> cut_apart(const std::vector<std::string>& texts, size_t width, Cut cut);

}  // namespace clprof
