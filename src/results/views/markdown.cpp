#include "results/views/markdown.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace clprof::results {

// In code, nothing is markup, a link or a mention. Only a table's bar needs an escape.
std::string markdown_code(std::string_view text, bool is_in_table) {
  std::string fence = "`", inside;
  while (text.find(fence) != std::string_view::npos) fence += '`';
  for (const char letter : printable(text))
    inside += letter == '|' && is_in_table ? "\\|" : std::string(1, letter);
  const char* const padding = fence.size() > 1 || text.empty() ? " " : "";
  return fence + padding + inside + padding + fence;
}

std::string markdown_text(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find(' ', at), text.size());
    const std::string_view word = text.substr(at, end - at);
    const std::string_view name = word.substr(0, word.find_last_not_of(".,;:") + 1);
    const bool is_estimate = name.size() > 1 && name[0] == '~' &&
                             name.find_first_not_of("0123456789.", 1) == std::string_view::npos;
    const bool is_plain = name.find_first_of("<>[]*_`@#\\&~|:$") == std::string_view::npos &&
                          name.find("www.") == std::string_view::npos;
    result += is_estimate ? "\\" + std::string(name)
              : is_plain  ? printable(name)
                          : markdown_code(name, false);
    result += text.substr(at + name.size(), end + 1 - at - name.size());
    at = end + 1;
  }
  return result;
}

std::string markdown_table(const Grid& grid, const std::function<bool(size_t)>& is_bold) {
  std::string text = "|", rule = "|";
  for (const TextColumn& column : grid) {
    text += " " + column.heading + " |";
    rule += column.is_left_aligned ? "---|" : "--:|";
  }
  text += "\n" + rule + "\n";
  for (size_t row = 0; !grid.empty() && row < grid[0].cells.size(); ++row) {
    for (const TextColumn& column : grid) {
      const std::string& cell = column.cells[row];
      text +=
          fmt::format("| {} ", is_bold && &column == &grid.back() ? (is_bold(row) ? "**" + cell + "**" : cell)
                               : column.is_left_aligned && !cell.empty() ? markdown_code(cell, true)
                               : cell.starts_with('~')                   ? "\\" + cell
                                                                         : cell);
    }
    text += "|\n";
  }
  return text;
}

}  // namespace clprof::results
