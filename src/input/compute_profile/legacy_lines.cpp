#include "input/compute_profile/legacy_lines.hpp"

#include <algorithm>

#include "settings/ascii.hpp"
#include "settings/legacy_names.hpp"
#include "support/error.hpp"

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

}  // namespace

bool LegacyLines::looks_like(std::string_view first_bytes) {
  const std::string text = lower_case(first_bytes);
  return !has(text, std::string_view("\0", 1)) &&
         (has(text, "_profile_log_version") ||
          has(text, "method") + has(text, "gputime") + has(text, "cputime") >= 2);
}

void LegacyLines::take(std::string_view line) {
  const std::string_view bare = trimmed(line, kPadding);
  const std::string lower = lower_case(bare);
  if (bare.empty() || lower.starts_with("nv_warning")) return;
  if (bare.starts_with('#')) {
    const std::string_view text = trimmed(bare.substr(1));
    const size_t space = std::min(text.find_first_of(" \t"), text.size());
    return on_header(lower_case(text.substr(0, space)), trimmed(text.substr(space)));
  }
  if (has(lower, "=[")) return take_pairs(bare);
  if (columns_.find_in(line, "method", "gputime", column_name)) return;
  // Text above the header is some program's own output.
  has_other_text_ |= !columns_.are_known();
  if (columns_.are_known()) on_row(columns_.row_of(line));
}

// method=[ add ] gridsize=[ 4, 1, 1 ]
void LegacyLines::take_pairs(std::string_view line) {
  has_pairs_ = true;
  TextRow row;
  while (!(line = trimmed(line, kPadding)).empty()) {
    const size_t open = line.find("=["), close = line.find(']');
    if (close == std::string_view::npos || open > close)
      throw Error("expected NAME=[ VALUE ], not '{}'", line.substr(0, 40));
    const std::string name = column_name(line.substr(0, open));
    std::string value(trimmed(line.substr(open + 2, close - open - 2)));
    if (name == "gridsize" || name == "threadblocksize") {
      std::ranges::replace_if(
          value, [](char letter) { return letter == ';' || letter == '\t'; }, ',');
      const std::vector<std::string> sizes = cells_of(value, ',');
      for (size_t axis = 0; axis < std::min<size_t>(sizes.size(), 3); ++axis)
        row[name + "xyz"[axis]] = sizes[axis];
    } else if (!value.empty()) {
      row[name] = value;
    }
    line.remove_prefix(close + 1);
  }
  on_row(row);
}

}  // namespace clprof::input
