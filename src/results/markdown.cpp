// A comparison as Markdown.
#include <fmt/core.h>

#include "results/diff.hpp"
#include "results/views/markdown.hpp"
#include "support/units.hpp"

namespace clprof::results {
namespace {

std::string as_markdown(const ChangeTable& table) {
  return markdown_table(table.grid, [&](size_t row) { return table.changes[row].is_proven(); });
}

}  // namespace

std::string to_markdown(const analysis::Diff& diff, const Style& style) {
  const ChangeReport report = in_words(diff, {.all_rows = style.all_rows, .has_unicode = true});
  std::string text;
  for (const std::string& line : report.preface) text += markdown_text(line) + "\n\n";
  text += fmt::format("**{}{}**\n\nOld: {}. New: {}.\n",
                      report.subject.empty() ? "" : markdown_code(report.subject, false), report.headline,
                      markdown_code(diff.sides[0], false), markdown_code(diff.sides[1], false));
  if (diff.limit)
    text += fmt::format("\nThe limit of {}% is {}\n", *diff.limit, diff.passes() ? "met." : "**not met**:\n");
  for (const std::string& failure : report.failures) text += "- " + markdown_code(failure, false) + "\n";
  for (const ChangeTable& table : report.tables) {
    text += "\n" + as_markdown(table);
    if (table.left_out != 0)
      text += fmt::format("\n{} left out, which `--all` shows.\n", counted(table.left_out, "row"));
  }
  for (const std::string& note : report.notes) text += "\n" + markdown_text(note) + "\n";
  return text;
}

}  // namespace clprof::results
