#include "results/views/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::results {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kBarWidth = 10;
constexpr size_t kNarrowest = 6;
constexpr size_t kReadableWidth = 110;

struct Layout {
  TextColumn column;
  size_t width;
};

size_t excess(const std::vector<Layout>& layouts, size_t limit, auto&& width_of) {
  size_t total = 0;
  for (const Layout& layout : layouts) total += width_of(layout) + kGap;
  return total > limit + kGap ? total - limit - kGap : 0;
}

void fit(std::vector<Layout>& layouts, size_t limit) {
  const auto shrunk = [](const Layout& each) {
    return each.column.shrinks_to != 0 ? std::min(each.width, each.column.shrinks_to) : each.width;
  };
  while (excess(layouts, limit, shrunk) != 0) {
    const auto spare =
        std::ranges::max_element(layouts, {}, [](const Layout& each) { return each.column.expendable; });
    if (spare->column.expendable == 0) break;
    layouts.erase(spare);
  }
  const auto spare_width = [](const Layout& each) { return each.column.shrinks_to != 0 ? each.width : 0; };
  for (size_t over = excess(layouts, limit, [](const Layout& each) { return each.width; }); over != 0;
       --over) {
    Layout& widest = *std::ranges::max_element(layouts, {}, spare_width);
    if (spare_width(widest) <= kNarrowest) break;
    --widest.width;
  }
}

// A piece of a folder's name would be no help, so folders go whole.
std::string cut_at_start(std::string_view text, size_t width) {
  const size_t slash = text.rfind('/');
  if (slash == std::string_view::npos || display_width(text) <= width)
    return ellipsized_at_start(text, width);
  const std::string shorter = "..." + std::string(text.substr(slash));
  return display_width(shorter) <= width ? shorter : ellipsized_at_start(text.substr(slash + 1), width);
}

// In "forward (transformers/.../llama.py:3)", the package is the first to go.
std::string cut_at_end(std::string_view text, size_t width) {
  constexpr std::string_view kGapInPath = "/.../";
  const size_t gap = text.find(kGapInPath), package = text.rfind(" (", gap);
  if (gap == std::string_view::npos || package == std::string_view::npos || display_width(text) <= width)
    return ellipsized(text, width);
  return ellipsized(std::string(text.substr(0, package + 2)).append(text.substr(gap + kGapInPath.size())),
                    width);
}

}  // namespace

std::string Text::bold(const std::string& text) const {
  return style_.has_bold && !text.empty() ? "\033[1m" + text + "\033[m" : text;
}

std::string Text::within_width(std::string_view text) const {
  return ellipsized(printable(text), style_.width != 0 ? style_.width : SIZE_MAX);
}

void Text::line(std::string_view text, std::string_view bold_start) {
  text_ += bold(printable(bold_start)) + printable(text) + "\n";
}

void Text::clipped(std::string_view text) { text_ += within_width(text) + "\n"; }

void Text::heading(std::string_view text) { text_ += bold(within_width(text)) + "\n"; }

void Text::note(std::string_view text) { wrap(text, style_.width != 0 ? style_.width : SIZE_MAX, 0, 2); }

void Text::paragraph(std::string_view text, size_t indent) {
  const size_t width = std::min(style_.width != 0 ? style_.width : SIZE_MAX, kReadableWidth);
  wrap(text, std::max(width, 2 * indent + 1) - indent, indent, 0);
}

void Text::wrap(std::string_view text, size_t width, size_t indent, size_t hanging) {
  const auto add = [&](const std::string& line) { text_.append(indent, ' ').append(line) += '\n'; };
  const std::string whole = printable(text);
  if (display_width(whole) <= width) return add(whole);
  std::string current;
  std::istringstream words(whole);
  for (std::string word; words >> word;) {
    word = ellipsized(word, std::max(width, kNarrowest) - kGap);
    if (!current.empty() && display_width(current) + 1 + display_width(word) > width) {
      add(current);
      current = std::string(hanging, ' ') + word;
    } else {
      current += current.empty() ? word : " " + word;
    }
  }
  add(current);
}

void Text::table(Grid grid, size_t rows_left_out) {
  std::vector<Layout> layouts;
  for (TextColumn& column : grid) {
    size_t width = 0;
    for (std::string& cell : column.cells) {
      cell = printable(cell);
      if (column.longest != 0) cell = (column.keeps_end ? cut_at_start : cut_at_end)(cell, column.longest);
      width = std::max(width, display_width(cell));
    }
    if (width == 0) continue;
    column.heading = printable(column.heading);
    width = std::max(width, display_width(column.heading));
    layouts.push_back({std::move(column), width});
  }
  const bool has_full_names = style_.full_names && std::ranges::any_of(layouts, [](auto& each) {
                                return each.column.shrinks_to != 0;
                              });
  if (style_.width != 0 && !has_full_names) fit(layouts, style_.width);
  if (layouts.empty()) return;
  for (auto& [column, width] : layouts) {
    // The first column is what tells rows apart.
    const Cut cut = column.keeps_end ? cut_at_start : cut_at_end;
    if (&column == &layouts.front().column && !column.may_repeat)
      column.cells = cut_apart(column.cells, width, cut);
    for (std::string& cell : column.cells) cell = cut(cell, width);
    column.cells.insert(column.cells.begin(), ellipsized(column.heading, width));
  }

  for (size_t row = 0; row < layouts.front().column.cells.size(); ++row) {
    std::string line;
    for (const auto& [column, width] : layouts) {
      const std::string& cell = column.cells[row];
      const std::string padding(width - display_width(cell), ' ');
      line.append(column.is_left_aligned ? cell + padding : padding + cell).append(kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text_ += (row == 0 ? bold(line) : line) + "\n";
  }
  if (rows_left_out != 0) line(more_rows(rows_left_out));
}

std::string more_rows(size_t count) { return "(" + format_count(count) + " more: --all)"; }

std::string share_bar(double share, const Style& style) {
  share = std::clamp(share, 0.0, 1.0);
  if (!style.has_unicode) return std::string(std::lround(share * kBarWidth), '#');
  constexpr std::array<const char*, 9> kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  std::string bar;
  for (long left = std::lround(share * kBarWidth * 8); left > 0; left -= 8)
    bar += kEighths[std::min(left, 8L)];
  return bar;
}

std::string capitalized(std::string words) {
  words[0] = static_cast<char>(std::toupper(words[0]));
  return words;
}

}  // namespace clprof::results
