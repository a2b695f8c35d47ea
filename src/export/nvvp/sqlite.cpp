#include "export/nvvp/sqlite.hpp"

#include <sqlite3.h>

#include <filesystem>

#include "support/error.hpp"

namespace clprof::exports {

Database::Database(const std::string& path, std::string shown_as)
    : shown_as_(std::move(shown_as)), connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  // Absolute, so that a name like "file:..." is not taken for a URI.
  const int result = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(result);
  // The file is renamed into place only when whole, so it needs no journal.
  execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

void Database::check(int result) const {
  if (result != SQLITE_OK && result != SQLITE_DONE) {
    throw Error("{}: cannot write: {}", shown_as_, sqlite3_errmsg(connection_.get()));
  }
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Table Database::create_table(const std::string& name, const std::string& columns) {
  execute(fmt::format("CREATE TABLE {}({})", name, columns));
  Table table;
  table.database_ = this;
  table.name_ = name;
  return table;
}

void Database::commit() { execute("COMMIT"); }

void Database::Table::bind(int place, const Cell& cell) {
  sqlite3_stmt* const statement = statement_.get();
  if (const auto* number = std::get_if<int64_t>(&cell.value)) {
    database_->check(sqlite3_bind_int64(statement, place, *number));
  } else if (const auto* text = std::get_if<std::string_view>(&cell.value)) {
    database_->check(
        sqlite3_bind_text64(statement, place, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8));
  } else {
    const std::string_view bytes = std::get<Blob>(cell.value).bytes;
    database_->check(sqlite3_bind_blob64(statement, place, bytes.data(), bytes.size(), SQLITE_STATIC));
  }
}

void Database::Table::insert(std::initializer_list<Cell> cells, std::initializer_list<Cell> more_cells) {
  const auto each_cell = [&](auto&& use) {
    for (const Cell& cell : cells) use(cell);
    for (const Cell& cell : more_cells) use(cell);
  };
  if (!statement_) {
    std::string columns, places;
    each_cell([&](const Cell& cell) {
      columns += fmt::format("{}\"{}\"", columns.empty() ? "" : ",", cell.column);
      places += places.empty() ? "?" : ",?";
    });
    const std::string sql = fmt::format("INSERT INTO {}({}) VALUES({})", name_, columns, places);
    sqlite3_stmt* prepared = nullptr;
    database_->check(sqlite3_prepare_v2(database_->connection_.get(), sql.c_str(), -1, &prepared, nullptr));
    statement_ = {prepared, sqlite3_finalize};
  }
  int place = 0;
  each_cell([&](const Cell& cell) { bind(++place, cell); });
  database_->check(sqlite3_step(statement_.get()));
  sqlite3_reset(statement_.get());
}

}  // namespace clprof::exports
