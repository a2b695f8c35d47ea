#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace clprof::input {

// Someone else's SQLite file, which is never written, and whose views, triggers and virtual tables are never
// run.
class ForeignDatabase {
 public:
  static constexpr int kMaxValue = 1 << 20;

  // A column that the table lacks reads as zero, or empty.
  class Row {
   public:
    int64_t number(std::string_view column) const;
    uint32_t count(std::string_view column) const { return static_cast<uint32_t>(number(column)); }
    // It lasts until the next row.
    std::string_view text(std::string_view column) const;
    bool has(std::string_view column) const;

   private:
    friend class ForeignDatabase;
    sqlite3_stmt* statement_ = nullptr;
    std::list<std::string> names_;
    std::unordered_map<std::string_view, int> columns_;
  };

  explicit ForeignDatabase(std::string path);

  bool has_table(const std::string& name) const { return tables_.contains(name); }
  // Does nothing if there is no such table.
  void each_row(const std::string& table, const std::function<void(const Row&)>& visit) const;
  // `sql` is ours, and names only tables that `has_table`.
  void query(const std::string& sql, const std::function<void(const Row&)>& visit = {}) const;

  // Copies a table of strings to one of our own, which is on disk and sure to have an index.
  void index_strings(const std::string& table, const std::string& id_column);
  // Empty if it has none of that id.
  std::string string(int64_t id) const;

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  Statement prepare(const std::string& sql) const;
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  Statement find_string_;
  std::set<std::string> tables_;
};

}  // namespace clprof::input
