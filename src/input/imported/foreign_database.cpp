#include "input/imported/foreign_database.hpp"

#include <sqlite3.h>

#include <filesystem>

#include "support/error.hpp"

namespace clprof::input {

int64_t ForeignDatabase::Row::number(std::string_view column) const {
  const auto found = columns_.find(column);
  return found != columns_.end() ? sqlite3_column_int64(statement_, found->second) : 0;
}

std::string ForeignDatabase::Row::text(std::string_view column) const {
  const auto found = columns_.find(column);
  const void* const bytes =
      found != columns_.end() ? sqlite3_column_blob(statement_, found->second) : nullptr;
  return bytes ? std::string(static_cast<const char*>(bytes), sqlite3_column_bytes(statement_, found->second))
               : "";
}

ForeignDatabase::ForeignDatabase(std::string path)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close_v2) {
  // Immutable, so that no lock or journal file is made beside it.
  std::string uri = "file:";
  for (const unsigned char letter : std::filesystem::absolute(path_).string())
    uri += letter == '/' ? "/" : fmt::format("%{:02x}", letter);
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2((uri + "?immutable=1").c_str(), &connection,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
  connection_.reset(connection);
  check(result);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  for (const int feature :
       {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER}) {
    sqlite3_db_config(connection, feature, 0, nullptr);
  }
  sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, kMaxValue);
  sqlite3_limit(connection, SQLITE_LIMIT_COLUMN, 200);
  sqlite3_limit(connection, SQLITE_LIMIT_EXPR_DEPTH, 20);
  query("PRAGMA cell_size_check = ON");
  query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage != 0",
        [this](const Row& row) { tables_.insert(row.text("name")); });
}

void ForeignDatabase::check(int result) const {
  if (result == SQLITE_TOOBIG) throw Error("{}: holds a value of over 1 MiB, which is too large", path_);
  if (result != SQLITE_OK && result != SQLITE_DONE)
    throw Error("{}: cannot read the database: {}", path_, sqlite3_errmsg(connection_.get()));
}

void ForeignDatabase::each_row(const std::string& table, const std::function<void(const Row&)>& visit) const {
  if (has_table(table)) query("SELECT * FROM main." + table, visit);
}

void ForeignDatabase::query(const std::string& sql, const std::function<void(const Row&)>& visit) const {
  Row row;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &row.statement_, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(row.statement_, sqlite3_finalize);
  for (int i = 0; i < sqlite3_column_count(row.statement_); ++i)
    row.columns_.emplace(sqlite3_column_name(row.statement_, i), i);
  int result = SQLITE_ROW;
  while ((result = sqlite3_step(row.statement_)) == SQLITE_ROW) {
    if (visit) visit(row);
  }
  check(result);
}

}  // namespace clprof::input
