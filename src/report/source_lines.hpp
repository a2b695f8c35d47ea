#pragma once

#include <functional>
#include <unordered_set>

#include "model/model.hpp"
#include "report/page_data.hpp"

namespace clprof::exports::report {

// Gives the text of a frame's line, or nothing.
using LineReader = std::function<std::string(const trace::Frame&, const trace::Process&)>;

// The text of the source lines that the page names. Those named first have the best claim on the room.
class SourceLines {
 public:
  SourceLines(LineReader read, size_t bytes) : read_(std::move(read)), lines_(bytes) {}

  // Returns "file:line", or an empty string.
  std::string mention(const trace::Site& site);
  // Pairs of "file:line" and its text.
  Json take() { return lines_.take(); }

 private:
  LineReader read_;
  BoundedList lines_;
  std::unordered_set<std::string> looked_up_;
};

}  // namespace clprof::exports::report
