// The one description of a table's columns. Its text, CSV and JSON, and its place on the report's page, are
// drawn from that.
#pragma once

#include <functional>
#include <span>

#include "results/views/json.hpp"
#include "results/views/text.hpp"

namespace clprof::results {

// What a value is, which decides how people are shown it. The page's scripts know these by name.
enum class Unit : uint8_t {
  text,
  place,   // "file:line", shown without its folder
  figure,  // aligned like a quantity, and shown as it is
  count,
  duration,
  bytes,
  percent,
  flops,
  bytes_per_second,
  flops_per_second,
  bar,  // a share from 0 to 1
};

// Scripts read the data, and people see what is shown.
enum View : uint8_t {
  kJson = 1,
  kCsv = 2,
  kText = 4,
  kPage = 8,
  kData = kJson | kCsv,
  kShown = kText | kPage
};

// Stands for the heading of a column past the last.
inline constexpr const char* kEnd = "(end)";

// Reads a value from a row: a pointer to a member, or a function of the row.
template <class Row>
class Getter {
 public:
  Getter() = default;
  Getter(std::invocable<const Row&> auto read)
      : read_([read](const Row& row) { return json_of(std::invoke(read, row)); }) {}

  explicit operator bool() const { return read_ != nullptr; }
  Json operator()(const Row& row) const { return read_(row); }

 private:
  std::function<Json(const Row&)> read_;
};

template <class Row>
struct ColumnOptions {
  int views = 0;               // in place of the usual ones
  bool is_sparse = false;      // JSON leaves out its nulls
  bool is_shown = true;        // or else this run has no use for it in text and on the page
  std::string before;          // people see it before this heading; the data has it in the order of adding
  int expendable = 0;          // on a narrow terminal the highest goes first; zero always stays
  size_t shrinks_to = 0;       // text may be cut down to this width before any column goes
  bool keeps_end = false;      // and is then cut at its start
  size_t longest = 0;          // it is cut to this on any terminal
  bool may_repeat = false;     // its rows are told apart by their place, as in a tree
  const char* zero = nullptr;  // what to show for zero
  Getter<Row> is_estimate;     // if so, "~" goes before it
  Getter<Row> cell;            // its text, where the unit cannot tell that
  Getter<Row> below;           // lines of text to go under the cell
};

std::string csv_cell(const Json& value, Unit unit);
std::string csv_line(const std::vector<std::string>& cells);
std::string text_cell(const Json& value, Unit unit, const Style& style);
const char* name_of(Unit unit);

// Scripts know a column by its key, and people by its heading. A column with both is in every view.
template <class Row>
class Table {
 public:
  using Options = ColumnOptions<Row>;

  void add(std::string key, std::string heading, Unit unit, Getter<Row> value, Options options = {}) {
    if (options.views == 0) options.views = key.empty() ? kText : kData | kShown;
    columns_.push_back({std::move(key), std::move(heading), unit, std::move(value), std::move(options)});
  }
  // Only in JSON and CSV.
  void add(std::string key, Getter<Row> value, Options options = {}) {
    if (options.views == 0) options.views = kData;
    add(std::move(key), "", Unit::text, std::move(value), std::move(options));
  }
  // Only in text.
  void add(std::string heading, Unit unit, Getter<Row> value, Options options = {}) {
    add("", std::move(heading), unit, std::move(value), std::move(options));
  }

  // `view` is kJson or kPage.
  Json object(const Row& row, View view = kJson) const {
    Json json = Json::object();
    for (const Column& column : columns_) {
      if (!column.is_in(view)) continue;
      Json value = column.value(row);
      const auto& options = column.options;
      // The page has a limit on its size.
      const bool is_left_out = view == kPage ? value.is_null() || (options.zero && value == 0)
                                             : value.is_null() && options.is_sparse;
      if (!is_left_out) json[column.key] = std::move(value);
      if (view == kPage && is_estimate(column, row)) json["estimated"] = true;
    }
    return json;
  }
  Json json(std::span<const Row> rows) const {
    return each_as_json(rows, [&](const Row& row) { return object(row); });
  }

  std::string csv(std::span<const Row> rows, bool has_header = true) const {
    const auto line = [&](auto&& cell_of) {
      std::vector<std::string> cells;
      for (const Column& column : columns_) {
        if (column.is_in(kCsv)) cells.push_back(cell_of(column));
      }
      return csv_line(cells);
    };
    std::string text = has_header ? line([](const Column& column) { return column.key; }) : "";
    for (const Row& row : rows)
      text += line([&](const Column& column) { return csv_cell(column.value(row), column.unit); });
    return text;
  }

  Grid grid(std::span<const Row> rows, const Style& style) const {
    const std::vector<const Column*> columns = shown_in(kText);
    Grid grid;
    for (const Column* column : columns) {
      const auto& options = column->options;
      const bool is_place = column->unit == Unit::place;
      grid.push_back({column->heading, is_place || column->unit == Unit::text || column->unit == Unit::bar,
                      options.expendable, is_place ? kShortestPlace : options.shrinks_to,
                      is_place || options.keeps_end, options.longest, options.may_repeat});
    }
    for (const Row& row : rows) {
      size_t lines = 0;
      for (size_t i = 0; i < columns.size(); ++i) {
        std::vector<std::string>& cells = grid[i].cells;
        cells.push_back(cell(*columns[i], row, style));
        if (const Getter<Row>& below = columns[i]->options.below) {
          for (const Json& line : below(row)) cells.push_back("  " + line.get<std::string>());
        }
        lines = std::max(lines, cells.size());
      }
      for (TextColumn& column : grid) column.cells.resize(lines);
    }
    return grid;
  }
  // Draws the first rows, and says how many more there are.
  void draw(Text& text, std::span<const Row> rows, size_t most = SIZE_MAX) const {
    const size_t shown = std::min(rows.size(), most);
    text.table(grid(rows.first(shown), text.style()), rows.size() - shown);
  }

  // For `describedColumns` in the page's table.js.
  Json page_columns() const {
    return each_as_json(shown_in(kPage), [](const Column* column) -> Json {
      return {{"key", column->key},
              {"title", column->heading},
              {"unit", name_of(column->unit)},
              {"marks_estimates", static_cast<bool>(column->options.is_estimate)}};
    });
  }

 private:
  struct Column {
    std::string key, heading;
    Unit unit;
    Getter<Row> value;
    Options options;

    bool is_in(View view) const { return (options.views & view) != 0; }
  };

  static constexpr size_t kShortestPlace = 20;

  static bool is_estimate(const Column& column, const Row& row) {
    return column.options.is_estimate && column.options.is_estimate(row) == true;
  }

  static std::string cell(const Column& column, const Row& row, const Style& style) {
    if (column.options.cell) return text_cell(column.options.cell(row), Unit::text, style);
    const Json value = column.value(row);
    if (column.options.zero && value == 0) return column.options.zero;
    return (!value.is_null() && is_estimate(column, row) ? "~" : "") + text_cell(value, column.unit, style);
  }

  // In the order in which people see them.
  std::vector<const Column*> shown_in(View view) const {
    std::vector<const Column*> order;
    order.reserve(columns_.size());
    for (const Column& column : columns_) order.push_back(&column);
    for (const Column& column : columns_) {
      if (column.options.before.empty()) continue;
      std::erase(order, &column);
      order.insert(std::ranges::find(order, column.options.before, &Column::heading), &column);
    }
    std::erase_if(order, [&](const Column* column) {
      return !column->is_in(view) || !column->options.is_shown || (view == kPage && column->heading.empty());
    });
    return order;
  }

  std::vector<Column> columns_;
};

}  // namespace clprof::results
