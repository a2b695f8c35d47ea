// What the databases of nvprof and of Nsight Systems have in common, since both hold CUPTI's records.
#pragma once

#include "input/database/foreign_database.hpp"
#include "input/imported/imported_file.hpp"

namespace clprof::input {

using Row = ForeignDatabase::Row;

inline std::string activity_table(std::string_view kind) {
  return "CUPTI_ACTIVITY_KIND_" + std::string(kind);
}

// A database, with its table of strings. It tells the file of what is missing, and of what is not read.
class NamedRows {
 public:
  using Needed = std::vector<std::string_view>;

  NamedRows(const ForeignDatabase& database, ImportedFile& file) : database_(database), file_(file) {}

  // The string that a column gives the id of. Empty if the column is null.
  Text name(const Row& row, std::string_view column);
  std::string string(int64_t id);
  // A table that lacks one of the `needed` columns is not read. It also advances the progress, by a guess.
  void each_row(const std::string& table, const Needed& needed, const std::function<void(const Row&)>& visit,
                std::string_view rest = "");
  // Call after all the others.
  void note_unread_work();

 private:
  const ForeignDatabase& database_;
  ImportedFile& file_;
  std::unordered_map<int64_t, Text> names_;
  std::set<std::string> read_tables_;
};

// Those without which a command cannot be placed, and more.
NamedRows::Needed columns_of_work(NamedRows::Needed more);
// The columns that all commands have.
Work work_in(const Row& row, Kind kind);
Work kernel_in(const Row& row, Text symbol);
// A whole launch of a graph, where its nodes were not traced.
Work graph_in(const Row& row, ImportedFile& file);
// A row of SYNCHRONIZATION, given its type and event. None for a whole context, which the call's name tells.
std::optional<EventUse> wait_in(const Row& row, int64_t type, uint64_t event);
// From CUPTI's number.
Kind copy_kind_from_cupti(int64_t kind);
Memory memory_from_cupti(int64_t kind);

// Adds an NVTX range. PyTorch's emit_nvtx() makes one of each operator.
void add_nvtx_range(Span span, std::string_view name, ImportedInput& input, ImportedFile& file);

}  // namespace clprof::input
