// The lines of a legacy profiler log, as the driver wrote them or as a spreadsheet saved them.
#pragma once

#include "input/text/rows.hpp"

namespace clprof::input {

class LegacyLines {
 public:
  // A header line such as "# CUDA_DEVICE 0 Tesla" gives "cuda_device" and "0 Tesla".
  std::function<void(const std::string& key, std::string_view value)> on_header;
  // Its columns are in lower case, and have CUDA's names: "gridsizex".
  std::function<void(const TextRow& row)> on_row;

  void take(std::string_view line);
  // Whether it has seen a header row, or a row that needs none.
  bool has_table() const { return has_pairs_ || columns_.are_known(); }
  // Whether it has passed over text above that.
  bool has_other_text() const { return has_other_text_; }

  static bool looks_like(std::string_view first_bytes);

 private:
  void take_pairs(std::string_view line);

  Columns columns_;
  bool has_pairs_ = false;
  bool has_other_text_ = false;
};

}  // namespace clprof::input
