#include "input/database/foreign_database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"

namespace clprof::input {
namespace {

std::string_view bytes_in(sqlite3_stmt* statement, int column) {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return bytes ? std::string_view(bytes, sqlite3_column_bytes(statement, column)) : "";
}

std::string identifier(std::string_view name) {
  std::string text = "`";
  for (const char letter : name) text.append(letter == '`' ? 2 : 1, letter);
  return text + "`";
}

}  // namespace

int64_t ForeignDatabase::Row::number(std::string_view column) const {
  const auto found = columns_.find(column);
  return found != columns_.end() ? sqlite3_column_int64(statement_, found->second) : 0;
}

std::string_view ForeignDatabase::Row::text(std::string_view column) const {
  const auto found = columns_.find(column);
  return found != columns_.end() ? bytes_in(statement_, found->second) : "";
}

bool ForeignDatabase::Row::has(std::string_view column) const {
  const auto found = columns_.find(column);
  return found != columns_.end() && sqlite3_column_type(statement_, found->second) != SQLITE_NULL;
}

ForeignDatabase::ForeignDatabase(std::string path)
    : path_(std::move(path)),
      connection_(nullptr, sqlite3_close_v2),
      find_string_(nullptr, sqlite3_finalize) {
  // Immutable, so that no lock or journal file is made beside it.
  std::string uri = "file:";
  for (const unsigned char letter : std::filesystem::absolute(path_).string())
    uri += letter == '/' ? "/" : fmt::format("%{:02x}", letter);
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2((uri + "?immutable=1").c_str(), &connection,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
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
  query("SELECT name, rootpage FROM sqlite_master WHERE type IN ('table', 'view')", [this](const Row& row) {
    (row.number("rootpage") != 0 ? tables_ : views_).emplace(row.text("name"));
  });
}

void ForeignDatabase::check(int result) const {
  if (result == SQLITE_TOOBIG) throw Error("{}: holds a value of over 1 MiB, which is too large", path_);
  if (result != SQLITE_OK && result != SQLITE_DONE)
    throw Error("{}: cannot read the database: {}", path_, sqlite3_errmsg(connection_.get()));
}

std::vector<std::string> ForeignDatabase::columns_of(const std::string& table) const {
  const Statement statement = prepare("SELECT * FROM main." + identifier(table));
  std::vector<std::string> names(sqlite3_column_count(statement.get()));
  for (int i = 0; std::string & name : names) name = sqlite3_column_name(statement.get(), i++);
  return names;
}

bool ForeignDatabase::has_rows(const std::string& table) const {
  bool has_any = false;
  if (has_table(table))
    query("SELECT 1 FROM main." + identifier(table) + " LIMIT 1", [&](const Row&) { has_any = true; });
  return has_any;
}

void ForeignDatabase::each_row(const std::string& table, const std::function<void(const Row&)>& visit,
                               std::string_view rest) const {
  if (!has_table(table)) return;
  std::string columns = "NULL";
  // NVTX's payloads are not read, and may be of any size.
  for (const std::string& name : columns_of(table)) {
    if (name != "jsonText" && name != "binaryData") columns += ", " + identifier(name);
  }
  query(fmt::format("SELECT {} FROM main.{} {}", columns, identifier(table), rest), visit);
}

ForeignDatabase::Statement ForeignDatabase::prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

void ForeignDatabase::index_strings(const std::string& table, const std::string& id_column) {
  if (std::ranges::any_of(columns_of(table), [](const std::string& name) {
        return sqlite3_stricmp(name.c_str(), "_rowid_") == 0;
      }))
    throw Error("{}: its table {} has a column _rowid_, which no profiler writes", path_, table);
  query("CREATE TEMP TABLE strings(id INTEGER PRIMARY KEY, place)");
  query(fmt::format("INSERT OR IGNORE INTO temp.strings SELECT CAST({} AS INTEGER), _rowid_ FROM main.{}",
                    id_column, table));
  find_string_ = prepare(fmt::format(
      "SELECT value FROM main.{} WHERE _rowid_ = (SELECT place FROM temp.strings WHERE id = ?)", table));
}

std::optional<std::string> ForeignDatabase::string(int64_t id) const {
  sqlite3_stmt* const find = find_string_.get();
  sqlite3_reset(find);
  sqlite3_bind_int64(find, 1, id);
  const int result = sqlite3_step(find);
  if (result == SQLITE_ROW) return std::string(bytes_in(find, 0));
  check(result);
  return std::nullopt;
}

void ForeignDatabase::query(const std::string& sql, const std::function<void(const Row&)>& visit) const {
  Row row;
  const Statement statement = prepare(sql);
  row.statement_ = statement.get();
  for (int i = 0; i < sqlite3_column_count(row.statement_); ++i)
    row.columns_.emplace(row.names_.emplace_back(sqlite3_column_name(row.statement_, i)), i);
  int result = SQLITE_ROW;
  while ((result = sqlite3_step(row.statement_)) == SQLITE_ROW) {
    if (visit) visit(row);
  }
  check(result);
}

}  // namespace clprof::input
