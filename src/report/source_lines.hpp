#pragma once

#include <unordered_set>

#include "model/model.hpp"
#include "report/page_data.hpp"

namespace clprof::report {

// The text of the source lines that the page names. Those named first have the best claim on the room.
class SourceLines {
 public:
  SourceLines(bool has_text, size_t bytes) : has_text_(has_text), lines_(bytes) {}

  // Returns "file:line", or an empty string.
  std::string mention(const model::Site& site);
  // Pairs of "file:line" and its text.
  Json take() { return lines_.take(); }

 private:
  bool has_text_;
  BoundedList lines_;
  std::unordered_set<std::string> looked_up_;
};

}  // namespace clprof::report
