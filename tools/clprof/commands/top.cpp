#include <unistd.h>

#include <filesystem>
#include <set>
#include <thread>
#include <utility>

#include "arguments/input_flags.hpp"
#include "input/discovery.hpp"
#include "input/formats.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "terminal/screen.hpp"
#include "views/top.hpp"

namespace clprof::cli {
namespace {

constexpr size_t kPlainHeight = 40;

struct Options {
  Inputs inputs;
  std::string interval = "1s";
  std::string format = "text";
  bool once = false;
};

// Keeps the run's list of logs up to date, since ranks and child processes begin at their own times.
class Watcher {
 public:
  explicit Watcher(const Options& options) : options_(options) {}

  void look(trace::LiveRun& run) {
    const std::vector<std::string>& inputs = options_.inputs.given();
    if (inputs.empty()) gather(run, ".", trace::newest_run);
    for (const std::string& input : inputs) {
      if (std::error_code ignored; input.ends_with('/') || std::filesystem::is_directory(input, ignored)) {
        gather(run, input, [&] { return trace::expand_folders({input}); });
      } else if (is_first_look_) {
        follow_file(run, input);
      }
    }
    is_first_look_ = false;
    for (const std::string& problem : run.refresh()) problems_.insert(problem);
  }

  // They are kept for the end, as the screen would hide them.
  std::vector<std::string> problems() const {
    std::vector<std::string> all(problems_.begin(), problems_.end());
    for (const auto& [path, problem] : unreadable_) all.push_back(problem);
    return all;
  }

 private:
  static void follow_file(trace::LiveRun& run, const std::string& path) {
    if (!trace::is_log(path) && trace::is_foreign_input(path))
      throw Error("{}: top follows only clprof's own logs", path);
    run.follow(path);
  }

  // Listing reads the start of every log. A folder's time is coarse, so a recent one proves nothing.
  bool may_have_changed(const std::string& folder) {
    std::error_code error;
    const auto changed = std::filesystem::last_write_time(folder, error);
    if (error || std::chrono::file_clock::now() - changed < std::chrono::seconds(2)) return true;
    return std::exchange(listed_[folder], changed) != changed;
  }

  // A folder may have no log yet, and a new log no header.
  void gather(trace::LiveRun& run, const std::string& folder, auto&& list) {
    if (unreadable_.empty() && !may_have_changed(folder)) return;
    std::vector<std::string> paths;
    try {
      paths = list();
    } catch (const Error&) {
      if (options_.once) throw;
    }
    for (const std::string& path : paths) {
      try {
        follow_file(run, path);
        unreadable_.erase(path);
      } catch (const Error& error) {
        unreadable_[path] = error.what();
      }
    }
  }

  const Options& options_;
  bool is_first_look_ = true;
  std::map<std::string, std::filesystem::file_time_type> listed_;
  std::set<std::string> problems_;
  std::map<std::string, std::string> unreadable_;
};

int top(const Options& options) {
  const auto interval = settings::parse_duration(options.interval);
  if (!interval || *interval == 0)
    throw UsageError("--interval: '{}' is not a time above zero, such as 1s or 200ms", options.interval);
  trace::LiveRun run(options.inputs.filter(), options.inputs.skipped());
  Watcher watcher(options);
  analysis::Activity activity;
  analysis::ActivitySnapshot snapshot;
  const auto update = [&] {
    watcher.look(run);
    snapshot = activity.update(run);
    return !options.once && !run.is_over();
  };
  const auto frame = [&](size_t height) {
    if (options.format == "json") return to_text(activity_as_json(run, snapshot), true);
    if (run.has_logs()) return activity_as_text(run, snapshot, Terminal(STDOUT_FILENO), height);
    std::string text = "Waiting for a log.\n";
    for (const std::string& problem : watcher.problems()) text += printable(problem) + "\n";
    return text;
  };

  bool goes_on = update();
  if (goes_on && options.format == "text" && Screen::is_possible()) {
    Screen screen;
    do {
      screen.draw(frame(screen.height()));
    } while (screen.wait(std::chrono::nanoseconds(*interval)) && update());
  } else {
    for (; goes_on; goes_on = update()) {
      print_as(options.format, frame(kPlainHeight) + (options.format == "text" ? "\n" : ""));
      std::this_thread::sleep_for(std::chrono::nanoseconds(*interval));
    }
  }
  for (const std::string& problem : watcher.problems()) notice(problem);
  if (!run.has_logs()) return 1;
  print_as(options.format, frame(kPlainHeight));
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.option("--interval", options->interval, "TIME", "Between two frames. Default: 1s");
  arguments.flag("--once", options->once, "Print one frame and leave");
  arguments.choice("--format", options->format, {"text", "json"},
                   "Default: text. JSON has a line for each frame");
  options->inputs.declare(
      arguments, "Logs, or folders to watch for them. Default: the newest run in the current folder");
  return [options] { return top(*options); };
}

}  // namespace

const Subcommand kTop{"top", "clprof top logs/",
                      "Show a live table while the program runs. Press q to leave.", declare};

}  // namespace clprof::cli
