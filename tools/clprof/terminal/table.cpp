#include "terminal/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::cli {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kBarWidth = 10;
constexpr size_t kNarrowest = 6;

struct Layout {
  TableColumn column;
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

}  // namespace

void add_row(std::vector<TableColumn>& columns, std::vector<std::string> cells) {
  for (size_t i = 0; i < cells.size(); ++i) columns[i].cells.push_back(std::move(cells[i]));
}

std::string render_table(std::vector<TableColumn> columns, const Terminal& terminal) {
  std::vector<Layout> layouts;
  for (TableColumn& column : columns) {
    size_t width = 0;
    for (const std::string& cell : column.cells) width = std::max(width, display_width(cell));
    if (width == 0) continue;
    width = std::max(width, column.title.size());
    layouts.push_back({std::move(column), width});
  }
  if (layouts.empty()) return {};
  if (terminal.width != 0) fit(layouts, terminal.width);
  for (auto& [column, width] : layouts) {
    // The first column is what tells rows apart.
    const Cut cut = column.keeps_end ? ellipsized_at_start : ellipsized;
    if (&column == &layouts.front().column) column.cells = cut_apart(column.cells, width, cut);
    for (std::string& cell : column.cells) cell = cut(cell, width);
    column.cells.insert(column.cells.begin(), ellipsized(column.title, width));
  }

  std::string text;
  for (size_t row = 0; row < layouts.front().column.cells.size(); ++row) {
    std::string line;
    for (const auto& [column, width] : layouts) {
      const std::string& cell = column.cells[row];
      const std::string padding(width - display_width(cell), ' ');
      line.append(column.is_left_aligned ? cell + padding : padding + cell).append(kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += (row == 0 ? terminal.bold(line) : line) + "\n";
  }
  return text;
}

std::string more_rows(size_t count) { return "(" + format_count(count) + " more: --all)"; }

std::string share_bar(double share, const Terminal& terminal) {
  share = std::clamp(share, 0.0, 1.0);
  if (!terminal.has_unicode) return std::string(std::lround(share * kBarWidth), '#');
  constexpr std::array<const char*, 9> kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  std::string bar;
  for (long left = std::lround(share * kBarWidth * 8); left > 0; left -= 8)
    bar += kEighths[std::min(left, 8L)];
  return bar;
}

std::string wrapped(const std::string& line, const Terminal& terminal, const std::string& indent) {
  if (terminal.width == 0 || display_width(line) <= terminal.width) return line + "\n";
  std::string text, current;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    word = ellipsized(word, std::max(terminal.width, kNarrowest) - kGap);
    if (!current.empty() && display_width(current) + 1 + display_width(word) > terminal.width) {
      text += current + "\n";
      current = indent + word;
    } else {
      current += current.empty() ? word : " " + word;
    }
  }
  return text + current + "\n";
}

}  // namespace clprof::cli
