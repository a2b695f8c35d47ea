#include "input/compute_profile/legacy_lines.hpp"

#include <algorithm>
#include <utility>

#include "settings/ascii.hpp"
#include "settings/legacy_names.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace clprof::input {
namespace {

using settings::lower_case;
using settings::trimmed;

// What a spreadsheet puts around a line that it took for one cell.
constexpr std::string_view kPadding = " \t,;\"";

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string column_name(std::string_view written) {
  constexpr size_t kLongest = 64;  // no column that we read comes near it, and each row copies the names
  return settings::with_cuda_name(lower_case(trimmed(written).substr(0, kLongest)));
}

std::vector<std::string> split(std::string_view line, char separator) {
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
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

bool LegacyLines::looks_like(std::string_view first_bytes) {
  const std::string text = lower_case(first_bytes);
  return !has(text, std::string_view("\0", 1)) &&
         (has(text, "_profile_log_version") || (has(text, "method") && has(text, "gputime")));
}

void LegacyLines::read(const std::string& path) {
  const File file = File::open_to_read(path);
  std::string block(64 << 10, '\0'), line;
  size_t number = 1;
  char previous = '\0';
  for (uint64_t offset = 0; const size_t size = file.read_at(block.data(), block.size(), offset);
       offset += size) {
    for (const char letter : std::string_view(block.data(), size)) {
      if (std::exchange(previous, letter) == '\r' && letter == '\n') continue;
      if (letter != '\r' && letter != '\n') {
        if ((line += letter).size() > kMaxLine) throw Error("{}: line {}: longer than 1 MiB", path, number);
        continue;
      }
      try {
        take(line);
      } catch (const Error& error) {
        throw Error("{}: line {}: {}", path, number, error.what());
      }
      line.clear();
      ++number;
    }
  }
  try {
    take(line);
  } catch (const Error& error) {  // the program was killed while the driver wrote
    on_cut_row(fmt::format("the last line, {}, is cut short: {}", number, error.what()));
  }
}

void LegacyLines::take(std::string_view line) {
  line = settings::without_bom(line);
  const std::string_view bare = trimmed(line, kPadding);
  const std::string lower = lower_case(bare);
  if (bare.empty() || lower.starts_with("nv_warning")) return;
  if (bare.starts_with('#')) {
    const std::string_view text = trimmed(bare.substr(1));
    const size_t space = std::min(text.find_first_of(" \t"), text.size());
    return on_header(lower_case(text.substr(0, space)), trimmed(text.substr(space)));
  }
  if (has(lower, "=[")) return take_pairs(bare);
  for (const char separator : has(lower, "gputime") ? std::string_view(",;\t|") : "") {
    std::vector<std::string> names = split(line, separator);
    if (names.size() == 1) names = split(names.front(), separator);  // the whole line was one cell
    std::ranges::transform(names, names.begin(), column_name);
    if (std::ranges::count(names, "method") == 0 || std::ranges::count(names, "gputime") == 0) continue;
    if (names.size() > kMaxColumns) throw Error("has over {} columns, which is too many", kMaxColumns);
    columns_ = std::move(names);
    separator_ = separator;
    return;
  }
  if (!columns_.empty()) take_cells(line);  // text above the header is some program's own output
}

// method=[ add ] gridsize=[ 4, 1, 1 ]
void LegacyLines::take_pairs(std::string_view line) {
  LegacyRow row;
  while (!(line = trimmed(line, kPadding)).empty()) {
    const size_t open = line.find("=["), close = line.find(']');
    if (close == std::string_view::npos || open > close)
      throw Error("expected NAME=[ VALUE ], not '{}'", line.substr(0, 40));
    const std::string name = column_name(line.substr(0, open));
    std::string value(trimmed(line.substr(open + 2, close - open - 2)));
    if (name == "gridsize" || name == "threadblocksize") {
      std::ranges::replace_if(
          value, [](char letter) { return letter == ';' || letter == '\t'; }, ',');
      const std::vector<std::string> sizes = split(value, ',');
      for (size_t axis = 0; axis < std::min<size_t>(sizes.size(), 3); ++axis)
        row[name + "xyz"[axis]] = sizes[axis];
    } else if (!value.empty()) {
      row[name] = value;
    }
    line.remove_prefix(close + 1);
  }
  on_row(row);
}

void LegacyLines::take_cells(std::string_view line) {
  std::vector<std::string> cells = split(line, separator_);
  if (cells.size() == 1) cells = split(cells.front(), separator_);
  if (cells.size() > columns_.size())
    throw Error("has {} fields, but the header names {}", cells.size(), columns_.size());
  LegacyRow row;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].empty()) row[columns_[i]] = cells[i];
  }
  on_row(row);
}

}  // namespace clprof::input
