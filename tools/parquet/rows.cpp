#include "rows.hpp"

#include <algorithm>
#include <unordered_map>

#include "export/tables/columns.hpp"
#include "parquet_file.hpp"
#include "support/text.hpp"

namespace clprof::parquet_tool {
namespace {

using exports::each_column;
using exports::kIsSiteColumn;
using exports::Number;
using model::Command;
using model::Site;
using model::Time;

// This bounds the memory, at about 30 MB.
constexpr size_t kRowsInGroup = 65'536;
// In the year 2116. A later start is damage, and could make a sum overflow.
constexpr uint64_t kLatestStart = uint64_t{1} << 62;

template <class Column>
using ValueOf = std::invoke_result_t<decltype(std::remove_cvref_t<Column>::value),
                                     const std::conditional_t<kIsSiteColumn<Column>, Site, Command>&>;

template <class Column>
constexpr bool kIsText = !std::is_same_v<ValueOf<Column>, Number>;

// Signed, since Spark has no unsigned integers.
void append(ColumnValues& column, Number number) {
  const bool is_present = number && *number <= INT64_MAX;
  column.is_present.push_back(is_present);
  if (is_present) column.numbers.push_back(static_cast<int64_t>(*number));
}

// The text must last until its row group is written.
void append(ColumnValues& column, std::string_view text) {
  column.is_present.push_back(!text.empty());
  if (!text.empty()) column.texts.push_back(text);
}

class RowGroup {
 public:
  RowGroup() {
    each_column([&](const auto& column) { columns_.push_back({column.name, kIsText<decltype(column)>}); });
  }

  const std::vector<ColumnValues>& columns() const { return columns_; }
  size_t rows() const { return columns_.front().is_present.size(); }

  void add(const Command& command) {
    ColumnValues* values = columns_.data();
    const std::string* site_text = texts_of(*command.site).data();
    each_column([&](const auto& column) {
      if constexpr (!kIsSiteColumn<decltype(column)>) {
        append(*values++, lasting(column.value(command)));
      } else if constexpr (kIsText<decltype(column)>) {
        append(*values++, *site_text++);
      } else {
        append(*values++, column.value(*command.site));
      }
    });
  }

  void clear() {
    for (ColumnValues& column : columns_) {
      column.is_present.clear();
      column.numbers.clear();
      column.texts.clear();
    }
    site_texts_.clear();
    program_texts_.clear();
  }

 private:
  const std::vector<std::string>& texts_of(const Site& site) {
    const auto [entry, is_new] = site_texts_.try_emplace(&site);
    std::vector<std::string>& texts = entry->second;
    if (!is_new) return texts;
    each_column([&](const auto& column) {
      if constexpr (kIsSiteColumn<decltype(column)> && kIsText<decltype(column)>)
        texts.push_back(valid_utf8(column.value(site)));
    });
    return texts;
  }

  static Number lasting(Number number) { return number; }
  static std::string_view lasting(std::string_view word) { return word; }
  static std::string_view lasting(std::string&&) = delete;
  std::string_view lasting(const std::string* text) {
    if (!text) return {};
    const auto [entry, is_new] = program_texts_.try_emplace(text);
    if (is_new) entry->second = valid_utf8(*text);
    return entry->second;
  }

  std::vector<ColumnValues> columns_;
  std::unordered_map<const Site*, std::vector<std::string>> site_texts_;
  std::unordered_map<const std::string*, std::string> program_texts_;
};

}  // namespace

// Only the command's own log decides its times, so they are the same whichever logs are converted with it.
void Rows::command(const Command& command) {
  const model::Process& process = *command.site->process;
  const Time shift = static_cast<Time>(std::min(process.start_wall_time, kLatestStart)) - process.start;
  Command moved = command;
  for (Time* time : {&moved.call_start, &moved.call_end, &moved.queued, &moved.submit, &moved.start}) {
    if (*time != model::kNoTime) *time += shift;
  }
  order_.command(moved);
}

void Rows::write(OutputFile& out) {
  RowGroup group;
  ParquetFile file(out, group.columns());
  order_.drain([&](const Command& command) {
    group.add(command);
    if (group.rows() < kRowsInGroup) return;
    file.write_row_group(group.columns());
    group.clear();
  });
  if (group.rows() != 0) file.write_row_group(group.columns());
  file.close();
}

}  // namespace clprof::parquet_tool
