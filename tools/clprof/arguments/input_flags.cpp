#include "arguments/input_flags.hpp"

#include <charconv>
#include <filesystem>
#include <sstream>
#include <utility>

#include "input/discovery.hpp"
#include "input/open.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"
#include "support/units.hpp"
#include "symbols/skipping.hpp"

namespace clprof::cli {
namespace {

std::vector<std::string> split_at_commas(const std::vector<std::string>& lists) {
  std::vector<std::string> words;
  for (const std::string& list : lists) {
    std::istringstream stream(list + ",");
    for (std::string word; std::getline(stream, word, ',');) words.push_back(word);
  }
  return words;
}

model::Time parse_time(std::string_view flag, const std::string& text) {
  const auto time = settings::parse_duration(text);
  if (!time) throw UsageError("{}: '{}' is not a time, such as 1.5s or 200ms", flag, text);
  return static_cast<model::Time>(*time);
}

}  // namespace

void InputFlags::declare(Arguments& arguments, const std::string& help, const std::string& name) {
  arguments.positionals(name, inputs_, help);
  declare_filters(arguments);
}

void InputFlags::declare_filters(Arguments& arguments) {
  arguments.options("--name", names_, "GLOB", "Keep commands with a matching name");
  arguments.options("--module", modules_, "GLOB",
                    "Keep the commands of a PyTorch module, and of those inside it");
  arguments.options("--kind", kinds_, "KIND", std::string("Keep these kinds: ") + kKindWords);
  arguments.options("--device", devices_, "DEVICE", "Keep a device, by its number or a glob of its name");
  arguments.options("--rank", ranks_, "RANK", "Keep these ranks");
  arguments.option("--from", from_, "TIME", "Keep commands that start at or after this time, such as 1.5s");
  arguments.option("--until", until_, "TIME", "Keep commands that start before this time");
  arguments.flag("--launched", by_launch_,
                 "Have --from and --until go by a command's launch, and not by its start");
  arguments.options("--skip", skipped_, "NAME",
                    "Look for the source line outside this package, library or function too");
}

model::Filter InputFlags::filter() const {
  using model::Kind;
  model::Filter filter{.names = names_, .modules = modules_, .devices = devices_, .by_launch = by_launch_};
  for (const std::string& word : split_at_commas(kinds_)) {
    if (const auto kind = model::command_kind_named(word)) {
      filter.kinds.push_back(*kind);
    } else if (word == "copy") {
      filter.kinds.insert(filter.kinds.end(),
                          {Kind::copy_h2d, Kind::copy_d2h, Kind::copy_d2d, Kind::copy_h2h, Kind::copy_p2p});
    } else {
      throw UsageError("--kind: '{}' is not one of {}", word, kKindWords);
    }
  }
  for (const std::string& word : split_at_commas(ranks_)) {
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, filter.ranks.emplace_back());
    if (error != std::errc() || stop != end) throw UsageError("--rank: '{}' is not a rank", word);
  }
  if (!from_.empty()) filter.from = parse_time("--from", from_);
  if (!until_.empty()) filter.until = parse_time("--until", until_);
  if (filter.until <= filter.from) throw UsageError("--until must be later than --from");
  filter.wants_whole_job = inputs_.empty() || std::ranges::any_of(inputs_, [](const std::string& input) {
                             std::error_code ignored;
                             return std::filesystem::is_directory(input, ignored);
                           });
  return filter;
}

std::vector<std::string> InputFlags::paths() const {
  if (!inputs_.empty()) {
    std::vector<std::string> paths = input::expand_folders(inputs_);
    if (input::has_several_runs(paths))
      notice("these logs are of several runs, and are read as one, with the pauses between them");
    return paths;
  }
  std::vector<std::string> paths = input::newest_run();
  constexpr size_t kMostNamed = 4;
  std::string named = "reading " + paths.front();
  for (size_t i = 1; i < std::min(paths.size(), kMostNamed); ++i) named += ", " + paths[i];
  if (paths.size() > kMostNamed) named += " and " + counted(paths.size() - kMostNamed, "more log");
  notice(named);
  return paths;
}

InputFlags InputFlags::only(const std::string& input) const {
  InputFlags one = *this;
  one.inputs_ = {input};
  return one;
}

std::vector<std::string> InputFlags::skipped() const { return split_at_commas(skipped_); }

model::Trace InputFlags::open() const {
  filter();  // bad usage is reported before any file is looked for
  return open(paths());
}

model::Trace InputFlags::open(const std::vector<std::string>& paths) const {
  model::Trace trace = input::open_trace(paths, filter(), skipped());
  if (!std::exchange(has_opened_, true)) tell(symbols::unmatched_skips(trace.model()));
  return trace;
}

}  // namespace clprof::cli
