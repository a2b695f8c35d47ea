#include "input/text/rows.hpp"

#include <algorithm>
#include <utility>

#include "input/text/text_file.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace clprof::input {

void each_line(ImportedFile& file, const std::function<void(const Line&)>& take) {
  TextFile text(file.location(), &file.progress());
  std::string block(64 << 10, '\0'), line;
  size_t number = 1;
  char previous = '\0';
  while (const size_t size = text.read(block.data(), block.size())) {
    for (const char letter : std::string_view(block.data(), size)) {
      if (std::exchange(previous, letter) == '\r' && letter == '\n') continue;
      if (letter != '\r' && letter != '\n') {
        if ((line += letter).size() > kLongestLine)
          throw Error("{}: line {}: longer than 1 MiB", file.path(), number);
        continue;
      }
      try {
        take({settings::without_bom(line)});
      } catch (const Error& error) {
        throw Error("{}: line {}: {}", file.path(), number, error.what());
      }
      line.clear();
      ++number;
    }
  }
  if (!text.damage().empty()) return file.gap(text.damage());
  try {
    take({settings::without_bom(line), false});
  } catch (const Error& error) {
    file.gap(fmt::format("the last line, {}, is cut short: {}", number, error.what()));
  }
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    if (is_quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[at++];
    } else if (line[at] == '"') {
      is_quoted = !is_quoted;
    } else if (line[at] == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[at];
    }
  }
  for (std::string& cell : cells) cell = std::string(settings::trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool Columns::find_in(std::string_view line, std::string_view one, std::string_view other,
                      std::string (*name_of)(std::string_view)) {
  if (settings::lower_case(line).find(other) == std::string::npos) return false;
  for (const char separator : kSeparators) {
    std::vector<std::string> names = cells_of(line, separator);
    if (names.size() == 1) names = cells_of(names.front(), separator);  // the whole line was one cell
    constexpr size_t kLongestName =
        64;  // no column that we read comes near it, and each row copies the names
    for (std::string& name : names) name = name_of(name.substr(0, kLongestName));
    if (std::ranges::count(names, one) == 0 || std::ranges::count(names, other) == 0) continue;
    if (names.size() > kMostColumns) throw Error("has over {} columns, which is too many", kMostColumns);
    names_ = std::move(names);
    separator_ = separator;
    return true;
  }
  return false;
}

TextRow Columns::row_of(std::string_view line) const {
  std::vector<std::string> cells = cells_of(line, separator_);
  if (cells.size() == 1) cells = cells_of(cells.front(), separator_);
  if (cells.size() > names_.size())
    throw Error("has {} fields, but the header names {}", cells.size(), names_.size());
  TextRow row;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].empty()) row[names_[i]] = std::move(cells[i]);
  }
  return row;
}

void CutRows::check(const Line& line, const TextRow& row, Kind kind) {
  const std::string_view text = settings::trimmed(line.text);
  const size_t before_digits = text.find_last_not_of("0123456789");
  const size_t decimals =
      before_digits != text.npos && text[before_digits] == '.' ? text.size() - before_digits - 1 : 0;
  const auto [entry, is_first] = least_.try_emplace(kind, Least{row.size(), decimals});
  Least& least = entry->second;
  if (line.has_end)
    return void(least = {std::min(least.values, row.size()), std::min(least.decimals, decimals)});

  // A spreadsheet drops the zeros after a point, but a profiler always writes three digits or more.
  constexpr size_t kFixedDecimals = 3;
  if (std::ranges::count(text, '"') % 2 != 0) throw Error("it ends inside quotes");
  if (row.size() < least.values) throw Error("it has fewer values than those above it");
  if (least.decimals >= kFixedDecimals && decimals < least.decimals) throw Error("it ends inside a number");
  if (decimals < kFixedDecimals && !text.ends_with('"') && !text.ends_with(']'))
    file_.notice("its last line has no end, so its last value may be cut short");
}

bool TotalRows::is_total(const std::string& name, Time duration) {
  const std::string word = settings::lower_case(settings::trimmed(name, " :"));
  const bool says_so =
      word.empty() || word == "total" || word == "totals" || word == "grand total" || word == "sum";
  // A spreadsheet may show a total rounded. With an ordinary name, only an exact sum is no chance.
  const Time slack = says_so ? std::max<Time>(sum_ / 200, 500) : 0;
  const bool is_new = names_.insert(name).second;
  if (is_new && rows_ >= (says_so ? 1 : 2) && sum_ != 0 && std::abs(duration - sum_) <= slack) return true;
  ++rows_;
  sum_ = saturating_add(sum_, duration);
  return false;
}

}  // namespace clprof::input
