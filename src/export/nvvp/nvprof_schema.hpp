// The tables of nvprof's SQLite files, version 12. nvprof and nvvp read columns by position.
#pragma once

#include <unordered_map>

#include "export/nvvp/sqlite.hpp"

namespace clprof::exports {

// Creates the tables. A column that a row does not name is zero.
class NvprofFile {
 public:
  NvprofFile(const std::string& path, std::string shown_as);

  // The id of a text in StringTable.
  int64_t string(const std::string& text);
  void commit() { database_.commit(); }

 private:
  Database::Table activity_table(const std::string& kind, const std::string& columns);

  Database database_;
  Database::Table strings_;
  std::unordered_map<std::string, int64_t> string_ids_;

 public:
  Database::Table devices, device_attributes, contexts, kernels, copies, fills, driver_calls, names, markers,
      marker_data;
};

}  // namespace clprof::exports
