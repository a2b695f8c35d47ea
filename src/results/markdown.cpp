// A comparison as Markdown.
#include <fmt/core.h>

#include "results/diff.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::results {
namespace {

// In code, nothing is markup, a link or a mention. Only a table's bar needs an escape.
std::string as_code(std::string_view text, bool is_in_table) {
  std::string fence = "`", inside;
  while (text.find(fence) != std::string_view::npos) fence += '`';
  for (const char letter : printable(text))
    inside += letter == '|' && is_in_table ? "\\|" : std::string(1, letter);
  const char* const padding = fence.size() > 1 || text.empty() ? " " : "";
  return fence + padding + inside + padding + fence;
}

std::string as_paragraph(const std::string& words) {
  return words.find_first_of("<>[]*_`@#\\&") == std::string::npos ? printable(words) : as_code(words, false);
}

std::string as_markdown(const ChangeTable& table) {
  std::string text = "|", rule = "|";
  for (const TextColumn& column : table.grid) {
    text += " " + column.heading + " |";
    rule += column.is_left_aligned ? "---|" : "--:|";
  }
  text += "\n" + rule + "\n";
  for (size_t row = 0; row < table.changes.size(); ++row) {
    const bool stands_out = table.changes[row].is_proven();
    for (const TextColumn& column : table.grid) {
      const std::string& cell = column.cells[row];
      text += fmt::format("| {} ", &column == &table.grid.back() ? (stands_out ? "**" + cell + "**" : cell)
                                   : column.is_left_aligned      ? as_code(cell, true)
                                   : cell.starts_with('~')       ? "\\" + cell
                                                                 : cell);
    }
    text += "|\n";
  }
  return text;
}

}  // namespace

std::string to_markdown(const analysis::Diff& diff, const Style& style) {
  const ChangeReport report = in_words(diff, {.all_rows = style.all_rows, .has_unicode = true});
  std::string text;
  for (const std::string& line : report.preface) text += as_paragraph(line) + "\n\n";
  text += fmt::format("**{}{}**\n\nOld: {}. New: {}.\n",
                      report.subject.empty() ? "" : as_code(report.subject, false), report.headline,
                      as_code(diff.sides[0], false), as_code(diff.sides[1], false));
  if (diff.limit)
    text += fmt::format("\nThe limit of {}% is {}\n", *diff.limit, diff.passes() ? "met." : "**not met**:\n");
  for (const std::string& failure : report.failures) text += "- " + as_code(failure, false) + "\n";
  for (const ChangeTable& table : report.tables) {
    text += "\n" + as_markdown(table);
    if (table.left_out != 0)
      text += fmt::format("\n{} left out, which `--all` shows.\n", counted(table.left_out, "row"));
  }
  for (const std::string& note : report.notes) text += "\n" + as_paragraph(note) + "\n";
  return text;
}

}  // namespace clprof::results
