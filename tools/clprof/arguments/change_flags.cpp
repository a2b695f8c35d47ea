#include "arguments/change_flags.hpp"

#include <strings.h>
#include <unistd.h>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "export/json/json.hpp"
#include "export/tables/change_table.hpp"
#include "export/tables/markdown.hpp"
#include "export/tables/results.hpp"
#include "input/protect_recordings.hpp"
#include "report/change_page.hpp"
#include "terminal/table.hpp"
#include "views/diff.hpp"

namespace clprof::cli {

void ChangeFlags::declare(Arguments& arguments) {
  std::vector<std::string> keys = summary_keys();
  keys.emplace_back("cause");
  arguments.choice("--by", by_, keys, "What a row stands for. Default: name");
  arguments.option(
      "--fail-over", fail_over_, "PERCENT",
      "Exit with 1 if a row or the whole is slower by more than this, or if noise may hide that");
  arguments.choice("--format", format_, {"text", "csv", "json", "markdown"}, "Default: text");
  arguments.option("-o,--output", output_, "OUT", "Also write a file: OUT.html, OUT.md, OUT.json or OUT.csv");
  arguments.flag("--all", all_rows_, "Show every row of a long table");
  steps_.declare(arguments);
}

analysis::Question ChangeFlags::question(bool has_several_runs) const {
  const analysis::StepHint hint = steps_.hint();
  if (!has_several_runs && by_ != "cause") steps_.is_grouping(by_);
  return {by_, hint, has_several_runs};
}

std::optional<double> ChangeFlags::limit() const {
  if (fail_over_.empty()) return std::nullopt;
  const std::string_view number(fail_over_.data(), fail_over_.size() - fail_over_.ends_with('%'));
  double percent = 0;
  const auto [stop, error] = std::from_chars(number.begin(), number.end(), percent);
  if (error != std::errc() || stop != number.end() || !std::isfinite(percent) || percent < 0)
    throw UsageError("--fail-over: '{}' is not a percentage, such as 5", fail_over_);
  return percent;
}

void ChangeFlags::open_output(const std::vector<std::string>& inputs) {
  if (output_.empty()) return;
  const std::string suffix = std::filesystem::path(output_).extension();
  for (const auto& [ending, format] : {std::pair(".html", "html"),
                                       {".htm", "html"},
                                       {".md", "markdown"},
                                       {".json", "json"},
                                       {".csv", "csv"}}) {
    if (strcasecmp(suffix.c_str(), ending) == 0) output_format_ = format;
  }
  if (output_format_.empty()) throw UsageError("-o: '{}' does not end in .html, .md, .json or .csv", output_);
  input::protect_recordings(output_, inputs);
  file_.emplace(output_);
}

std::string ChangeFlags::rendered(const analysis::Diff& diff, const std::string& format) const {
  const size_t most_rows = all_rows_ ? SIZE_MAX : kUsualRows;
  return format == "json"       ? exports::to_json(diff)
         : format == "csv"      ? exports::to_csv(diff)
         : format == "markdown" ? exports::to_markdown(diff, most_rows)
         : format == "html"     ? report::change_page(diff)
                                : as_text(diff, Terminal(STDOUT_FILENO), most_rows);
}

int ChangeFlags::answer(const analysis::Diff& diff) {
  if (file_) {
    file_->write(rendered(diff, output_format_));
    file_->commit();
    file_.reset();
  }
  print_as(format_, rendered(diff, format_));
  tell(exports::in_words(diff, 0).failures);
  return diff.passes() ? 0 : kFailed;
}

}  // namespace clprof::cli
