// The lines of a legacy profiler log, as the driver wrote them or as a spreadsheet saved them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace clprof::input {

// By column, in lower case and with CUDA's names: "gridsizex". Empty values are left out.
using LegacyRow = std::map<std::string, std::string, std::less<>>;

class LegacyLines {
 public:
  static constexpr size_t kMaxLine = 1 << 20;
  static constexpr size_t kMaxColumns = 1024;

  // A header line such as "# CUDA_DEVICE 0 Tesla" gives "cuda_device" and "0 Tesla".
  std::function<void(const std::string& key, std::string_view value)> on_header;
  std::function<void(const LegacyRow& row)> on_row;
  std::function<void(const std::string& problem)> on_cut_row;

  // Throws an Error that names the line, also for one from `on_row`.
  void read(const std::string& path);

  static bool looks_like(std::string_view first_bytes);

 private:
  void take(std::string_view line);
  void take_pairs(std::string_view line);
  void take_cells(std::string_view line);

  std::vector<std::string> columns_;
  char separator_ = ',';
};

}  // namespace clprof::input
