#include "arguments/change_flags.hpp"

#include <strings.h>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "input/protect_recordings.hpp"
#include "report/change_page.hpp"
#include "results/diff.hpp"
#include "terminal/terminal.hpp"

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
  arguments.flag("--all", style_.all_rows, "Show every row, even those too small to matter");
  steps_.declare(arguments);
}

analysis::Question ChangeFlags::question(bool has_several_runs) const {
  return {by_, steps_.hint(), has_several_runs};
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
  return format == "json"       ? results::to_json(diff)
         : format == "csv"      ? results::to_csv(diff)
         : format == "markdown" ? results::to_markdown(diff, style_)
                                : report::change_page(diff, style_.all_rows);
}

int ChangeFlags::answer(const analysis::Diff& diff) {
  if (file_) {
    file_->write(rendered(diff, output_format_));
    file_->commit();
    file_.reset();
  }
  const results::ChangeReport report = results::in_words(diff, style_);
  if (format_ == "csv") tell(report.preface);  // which has no place for it
  format_ == "text" ? print(results::to_text(diff, style_)) : print(rendered(diff, format_));
  tell(report.failures);
  return diff.passes() ? 0 : kFailed;
}

}  // namespace clprof::cli
