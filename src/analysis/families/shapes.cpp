#include "analysis/families/shapes.hpp"

#include <algorithm>
#include <charconv>

namespace clprof::analysis {

std::vector<std::vector<uint64_t>> inputs_in(std::string_view shapes) {
  std::vector<std::vector<uint64_t>> inputs;
  for (size_t end = shapes.find(']'), before = 0; end != shapes.npos;
       end = shapes.find(']', (before = end) + 1)) {
    const size_t begin = shapes.substr(before, end - before).rfind('[');
    if (begin == shapes.npos) continue;
    std::vector<uint64_t>& axes = inputs.emplace_back();
    for (const char *at = &shapes[before + begin], *const last = &shapes[end]; at != last;) {
      uint64_t length = 0;
      const auto [next, error] = std::from_chars(at, last, length);
      if (error == std::errc()) axes.push_back(length);
      at = std::max(next, at + 1);
    }
  }
  return inputs;
}

}  // namespace clprof::analysis
