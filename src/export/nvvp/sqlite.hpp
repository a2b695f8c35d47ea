#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace clprof::exports {

// Fills a new SQLite file in one transaction. Values are always bound, never spliced into SQL.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  struct Cell {
    template <class Integer>
    requires std::is_integral_v<Integer> || std::is_enum_v<Integer> Cell(std::string_view name,
                                                                         Integer number)
        : column(name), value(static_cast<int64_t>(number)) {}
    Cell(std::string_view name, std::string_view text) : column(name), value(text) {}
    Cell(std::string_view name, Blob blob) : column(name), value(blob) {}

    std::string_view column;
    std::variant<int64_t, std::string_view, Blob> value;
  };

  class Table {
   public:
    // Every row of a table must name the same columns, in the same order.
    void insert(std::initializer_list<Cell> cells, std::initializer_list<Cell> more_cells = {});

   private:
    friend class Database;
    void bind(int place, const Cell& cell);

    Database* database_ = nullptr;
    std::string name_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, nullptr};
  };

  // Errors name `shown_as`.
  Database(const std::string& path, std::string shown_as);

  Table create_table(const std::string& name, const std::string& columns);
  void commit();

 private:
  void execute(const std::string& sql);
  void check(int result) const;

  std::string shown_as_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace clprof::exports
