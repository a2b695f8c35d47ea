// A flat table of integers and text, written by Apache Arrow's library. No other file sees that library.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/output_file.hpp"

namespace clprof::parquet_tool {

// A column's name and type, and its values in the rows that are not yet written.
struct ColumnValues {
  const char* name;
  bool is_text;
  std::vector<int16_t> is_present;  // for each row; a null has no entry below
  std::vector<int64_t> numbers;
  std::vector<std::string_view> texts;
};

// Its failures throw an Error that names the file.
class ParquetFile {
 public:
  ParquetFile(OutputFile& out, const std::vector<ColumnValues>& columns);
  ~ParquetFile();

  void write_row_group(const std::vector<ColumnValues>& columns);
  void close();

 private:
  struct Writer;

  OutputFile& out_;
  std::unique_ptr<Writer> writer_;
};

}  // namespace clprof::parquet_tool
