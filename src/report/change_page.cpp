#include "report/change_page.hpp"

#include <fmt/core.h>
#include <cmath>
#include <cstring>
#include <span>

#include "results/diff.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

constexpr const char* kChangeHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>clprof: what changed</title>
<style>
:root { color-scheme: light dark; --soft: #667085; --rule: #8884; --slower: #c4321f; --faster: #12783f; }
@media (prefers-color-scheme: dark) { :root { --soft: #9aa4b5; --slower: #ff8a78; --faster: #5fd394; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; }
code { overflow-wrap: anywhere; }
section { overflow-x: auto; margin: 1.5rem 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 12rem; }
th, small, .note, .same, .inconclusive { color: var(--soft); }
.slower, .failure { color: var(--slower); }
.faster { color: var(--faster); }
svg { display: block; stroke: currentColor; fill: currentColor; overflow: visible; }
</style>
)";

std::string as_html(std::string_view text) {
  std::string html;
  for (const char letter : printable(text))
    html += std::strchr("<>&\"", letter) ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  return html;
}

// Halving and doubling are equally far from the middle. The ends are a quarter and four times.
std::string range_picture(const analysis::Change& change) {
  if (!change.percent() || change.after.calls == 0) return "";
  const auto place = [](double percent) {
    return 80 + 40 * std::log2(std::clamp(1 + percent / 100, 0.25, 4.0));
  };
  const auto [low, high] = change.range().value_or(std::pair(*change.percent(), *change.percent()));
  return fmt::format(
      R"(<svg width="160" height="16" aria-hidden="true"><path d="M80 0v16" opacity=".4"/><path d="M{:.1f} 8H{:.1f}" stroke-width="2"/><circle cx="{:.1f}" cy="8" r="2.5"/></svg>)",
      place(low), place(high), place(*change.percent()));
}

// The picture goes before the last column, which is the verdict.
std::string as_html(const results::ChangeTable& table) {
  const std::span columns = std::span(table.grid).first(table.grid.size() - 1);
  std::string html = "<section><table><tr>";
  for (const results::TextColumn& column : columns) html += "<th>" + as_html(column.heading);
  html += "<th><th>" + table.grid.back().heading + "\n";
  for (size_t row = 0; row < table.changes.size(); ++row) {
    const analysis::Change& change = table.changes[row];
    html +=
        fmt::format(R"(<tr><td><code title="{}">{}</code>{})",
                    as_html(ellipsized(printable(change.name), 2000)), as_html(columns[0].cells[row]),
                    change.old_name.empty() ? "" : " <small>was " + as_html(change.old_name) + "</small>");
    for (const results::TextColumn& column : columns.subspan(1)) html += "<td>" + as_html(column.cells[row]);
    html += fmt::format(R"(<td class="{0}">{1}<td class="{0}" title="{2}">{0})", to_string(change.verdict),
                        range_picture(change), change.would_settle) +
            "\n";
  }
  return html + "</table></section>\n";
}

}  // namespace

std::string change_page(const analysis::Diff& diff, bool all_rows) {
  const results::ChangeReport report = results::in_words(diff, {.all_rows = all_rows, .has_unicode = true});
  std::string page = kChangeHead;
  for (const std::string& line : report.preface) page += "<p>" + as_html(line) + "\n";
  page +=
      fmt::format("<h1>{}</h1>\n<p>Old: <code>{}</code><br>New: <code>{}</code>\n",
                  as_html(report.subject + report.headline), as_html(diff.sides[0]), as_html(diff.sides[1]));
  if (diff.limit)
    page += fmt::format("<p>The limit of {}% is {}\n", *diff.limit, diff.passes() ? "met." : "not met:");
  for (const std::string& failure : report.failures)
    page += "<p class=\"failure\">" + as_html(failure) + "\n";
  for (const results::ChangeTable& table : report.tables) {
    page += as_html(table);
    if (table.left_out != 0)
      page +=
          fmt::format("<p class=\"note\">{} left out, which --all shows.\n", counted(table.left_out, "row"));
  }
  for (const std::string& note : report.notes) page += "<p class=\"note\">" + as_html(note) + "\n";
  return page;
}

}  // namespace clprof::report
