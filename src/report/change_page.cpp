#include "report/change_page.hpp"

#include <fmt/core.h>
#include <cmath>
#include <cstring>
#include <span>

#include "report/page.hpp"
#include "results/diff.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

std::string as_html(std::string_view text) {
  std::string html;
  for (const char letter : printable(text))
    html += std::strchr("<>&\"", letter) ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  return html;
}

// The class that gives a verdict its colour.
std::string_view tone_of(const analysis::Change& change) {
  return change.verdict == analysis::Verdict::faster   ? "good"
         : change.verdict == analysis::Verdict::slower ? "warn"
                                                       : "";
}

// Halving and doubling are equally far from the middle. The ends are a quarter and four times.
std::string range_picture(const analysis::Change& change) {
  if (!change.percent() || change.after.calls == 0) return "";
  const auto place = [](double percent) {
    return 80 + 40 * std::log2(std::clamp(1 + percent / 100, 0.25, 4.0));
  };
  const auto [low, high] = change.range().value_or(std::pair(*change.percent(), *change.percent()));
  return fmt::format(
      R"(<svg class="{}" width="160" height="16" aria-hidden="true"><path d="M80 0v16" opacity=".4"/><path d="M{:.1f} 8H{:.1f}" stroke-width="2"/><circle cx="{:.1f}" cy="8" r="2.5"/></svg>)",
      tone_of(change), place(low), place(high), place(*change.percent()));
}

// The picture goes before the last column, which is the verdict.
std::string as_html(const results::ChangeTable& table) {
  const std::span columns = std::span(table.grid).first(table.grid.size() - 1);
  std::string html = R"(<section class="card"><div class="table-scroll"><table><thead><tr><th>)" +
                     as_html(columns[0].heading);
  for (const results::TextColumn& column : columns.subspan(1))
    html += R"(<th class="number">)" + as_html(column.heading);
  html += "<th><th>" + table.grid.back().heading + "<tbody>\n";
  for (size_t row = 0; row < table.changes.size(); ++row) {
    const analysis::Change& change = table.changes[row];
    html += fmt::format(
        R"(<tr><td title="{}">{}{})", as_html(ellipsized(printable(change.name), 2000)),
        as_html(columns[0].cells[row]),
        change.old_name.empty() ? "" : R"( <span class="soft">was )" + as_html(change.old_name) + "</span>");
    for (const results::TextColumn& column : columns.subspan(1))
      html += R"(<td class="number">)" + as_html(column.cells[row]);
    html += fmt::format(R"(<td>{}<td><span class="tag {}" title="{}">{}</span>)", range_picture(change),
                        tone_of(change), change.would_settle, to_string(change.verdict)) +
            "\n";
  }
  html += "</table></div>";
  if (table.left_out != 0)
    html +=
        fmt::format(R"(<p class="note">{} left out, which --all shows.</p>)", counted(table.left_out, "row"));
  return html + "</section>\n";
}

std::string overview_of(const analysis::Diff& diff, const results::ChangeReport& report) {
  std::string html = R"(<section id="overview" class="stack">)";
  for (const std::string& line : report.preface) html += R"(<p class="banner">)" + as_html(line) + "</p>\n";
  html += "<h1>" + as_html(report.subject + report.headline) + R"(</h1><dl class="tiles">)";
  for (const auto& [name, side] : {std::pair("Old", diff.sides[0]), {"New", diff.sides[1]}})
    html +=
        fmt::format(R"(<div class="card"><dt>{}</dt><dd><code>{}</code></dd></div>)", name, as_html(side));
  html += "</dl>\n";
  if (diff.limit) {
    html += fmt::format(R"(<p class="banner {}"><strong>The limit of {}% is {}</strong>)",
                        diff.passes() ? "" : "warn", *diff.limit, diff.passes() ? "met." : "not met:");
    for (const std::string& failure : report.failures) html += "<br>" + as_html(failure);
    html += "</p>\n";
  }
  return html + "</section>\n";
}

}  // namespace

std::string change_page(const analysis::Diff& diff, bool all_rows) {
  const results::ChangeReport report = results::in_words(diff, {.all_rows = all_rows, .has_unicode = true});
  std::string page = std::string(kChangePageBeforeData) + overview_of(diff, report);
  for (const results::ChangeTable& table : report.tables) page += as_html(table);
  if (!report.notes.empty()) {
    page += R"(<section class="card padded"><h3>About this comparison</h3><ul class="remarks">)";
    for (const std::string& note : report.notes) page += "<li>" + as_html(note) + "\n";
    page += "</ul></section>\n";
  }
  return page + "<footer>Made by clprof " CLPROF_VERSION "</footer>" + std::string(kChangePageAfterData);
}

}  // namespace clprof::report
