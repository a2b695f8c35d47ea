#include "views/diff.hpp"

#include "export/tables/change_table.hpp"
#include "terminal/table.hpp"

namespace clprof::cli {

std::string as_text(const analysis::Diff& diff, const Terminal& terminal, size_t most_rows) {
  const exports::ChangeReport report = exports::in_words(diff, most_rows);
  std::string text;
  for (const exports::ChangeTable& table : report.tables) {
    std::vector<TableColumn> columns{
        {.title = table.title, .is_left_aligned = true, .shrinks_to = 20, .keeps_end = table.title == "Line"},
        {.title = "Calls", .expendable = 4},
        {.title = "Old", .expendable = 2},
        {.title = "New", .expendable = 3},
        {.title = "Change"},
        {.title = "95% range", .expendable = 1},
        {.title = "Verdict", .is_left_aligned = true}};
    for (const auto& [change, name, calls, before, after, percent, range] : table.lines)
      add_row(columns, {name, calls, before, after, percent, range, std::string(to_string(change->verdict))});
    text += render_table(std::move(columns), terminal) +
            (table.left_out != 0 ? more_rows(table.left_out) + "\n\n" : "\n");
  }
  text += wrapped(report.headline, terminal);
  for (const std::string& note : report.notes) text += wrapped(note, terminal);
  return text;
}

}  // namespace clprof::cli
