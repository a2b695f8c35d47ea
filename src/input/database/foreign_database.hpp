#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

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
  const std::set<std::string>& tables() const { return tables_; }
  // These are never run.
  const std::set<std::string>& views() const { return views_; }
  std::vector<std::string> columns_of(const std::string& table) const;
  bool has_rows(const std::string& table) const;
  // Does nothing if there is no such table. `rest` is SQL of ours, such as a WHERE clause.
  void each_row(const std::string& table, const std::function<void(const Row&)>& visit,
                std::string_view rest = "") const;

  // Makes an index of our own, on disk, since the table may have none. A string is read only when it is used.
  void index_strings(const std::string& table, const std::string& id_column);
  // None if it has none of that id.
  std::optional<std::string> string(int64_t id) const;

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  void query(const std::string& sql, const std::function<void(const Row&)>& visit = {}) const;
  Statement prepare(const std::string& sql) const;
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  Statement find_string_;
  std::set<std::string> tables_, views_;
};

}  // namespace clprof::input
