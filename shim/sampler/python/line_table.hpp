#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace clprof::shim::sampler {

// Which source line each of a code object's instructions is on.
class LineTable {
 public:
  LineTable() = default;
  // `encoded` is in the format of that minor version of Python 3, and may be garbage.
  LineTable(int minor, std::string_view encoded, int first_line);

  // `offset` is in bytes. Zero for an instruction that is on no line.
  int line_at(int offset) const;
  bool operator==(const LineTable&) const = default;

 private:
  void add(int64_t offset, int64_t line);
  void read_3_9(std::string_view encoded, int64_t line);
  void read_3_10(std::string_view encoded, int64_t line);
  void read_locations(std::string_view encoded, int64_t line);

  std::vector<std::pair<int, int>> starts_;  // an offset, and the line from there on
};

}  // namespace clprof::shim::sampler
