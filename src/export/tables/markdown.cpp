#include "export/tables/markdown.hpp"

#include <fmt/core.h>

#include "export/tables/change_table.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::exports {
namespace {

// In code, nothing is markup, a link or a mention. Only a table's bar needs an escape.
std::string as_code(std::string_view text, bool is_in_table) {
  std::string fence = "`", inside;
  while (text.find(fence) != std::string_view::npos) fence += '`';
  for (const char letter : text) inside += letter == '|' && is_in_table ? "\\|" : std::string(1, letter);
  const char* const padding = fence.size() > 1 || text.empty() ? " " : "";
  return fence + padding + inside + padding + fence;
}

}  // namespace

std::string to_markdown(const analysis::Diff& diff, size_t most_rows) {
  const ChangeReport report = in_words(diff, most_rows);
  std::string text =
      fmt::format("**{}**\n\nOld: {}. New: {}.\n", report.headline, as_code(printable(diff.sides[0]), false),
                  as_code(printable(diff.sides[1]), false));
  if (diff.limit)
    text += fmt::format("\nThe limit of {}% is {}\n", *diff.limit, diff.passes() ? "met." : "**not met**:\n");
  for (const std::string& failure : report.failures) text += "- " + as_code(failure, false) + "\n";
  for (const ChangeTable& table : report.tables) {
    text += fmt::format(
        "\n| {} | Calls | Old | New | Change | 95% range | Verdict |\n|---|--:|--:|--:|--:|--:|---|\n",
        table.title);
    for (const auto& [change, name, calls, before, after, percent, range] : table.lines) {
      const bool stands_out =
          change->verdict == analysis::Verdict::slower || change->verdict == analysis::Verdict::faster;
      const auto plain = [](const std::string& time) { return time.starts_with('~') ? "\\" + time : time; };
      text += fmt::format("| {0} | {1} | {2} | {3} | {4} | {5} | {7}{6}{7} |\n", as_code(name, true), calls,
                          plain(before), plain(after), percent, range, to_string(change->verdict),
                          stands_out ? "**" : "");
    }
    if (table.left_out != 0)
      text += fmt::format("\n{} left out.\n", counted(table.left_out, "smaller change"));
  }
  for (const std::string& note : report.notes)
    text +=
        "\n" + (note.find_first_of("<>[]*_`@#\\&") == std::string::npos ? note : as_code(note, false)) + "\n";
  return text;
}

}  // namespace clprof::exports
