#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace clprof::exports {

struct Heading {
  const char* name;
  bool is_text;
};

// Some rows of a table, by column. A cell of text is its place in `texts`.
struct Batch {
  static constexpr int64_t kNull = INT64_MIN;

  std::vector<std::string> texts;  // valid UTF-8, and not empty
  std::vector<std::vector<int64_t>> columns;

  size_t rows() const { return columns.front().size(); }
};

using BatchSink = std::function<void(const Batch&)>;

// The form in which a table passes to the Python package, for pandas and Parquet. It is ours alone, and may
// change. Arrow's IPC format would make the tool and the pandas extra depend on Arrow.
// All numbers are int64, and text comes after its length:
//   the number of columns; each one's name, and whether it is text;
//   for each batch: its rows, the number of texts, the texts, and then each column's cells;
//   zero.
class BatchStream {
 public:
  explicit BatchStream(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  void begin(const std::vector<Heading>& headings);
  void add(const Batch& batch);
  void end() { write_(number(0)); }

  static std::string text(std::string_view text) { return number(text.size()).append(text); }

 private:
  static std::string number(uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

  std::function<void(std::string_view)> write_;
};

}  // namespace clprof::exports
