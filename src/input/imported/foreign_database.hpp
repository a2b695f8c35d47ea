#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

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
    std::string text(std::string_view column) const;

   private:
    friend class ForeignDatabase;
    sqlite3_stmt* statement_ = nullptr;
    std::map<std::string, int, std::less<>> columns_;
  };

  explicit ForeignDatabase(std::string path);

  bool has_table(const std::string& name) const { return tables_.contains(name); }
  // Does nothing if there is no such table.
  void each_row(const std::string& table, const std::function<void(const Row&)>& visit) const;
  // `sql` is ours, and names only tables that `has_table`.
  void query(const std::string& sql, const std::function<void(const Row&)>& visit = {}) const;

 private:
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::set<std::string> tables_;
};

}  // namespace clprof::input
