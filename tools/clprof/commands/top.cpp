#include <thread>

#include "analysis/live/snapshot.hpp"
#include "arguments/input_flags.hpp"
#include "input/live/watcher.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"
#include "symbols/skipping.hpp"
#include "terminal/screen.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace top_command {

constexpr size_t kPlainHeight = 40;

struct Options {
  InputFlags inputs;
  std::string interval = "1s";
  std::string format = "text";
  bool once = false;
};

int top(const Options& options) {
  const auto interval = settings::parse_duration(options.interval);
  if (!interval || *interval == 0)
    throw UsageError("--interval: '{}' is not a time above zero, such as 1s or 200ms", options.interval);
  input::LiveRun run(options.inputs.filter(), options.inputs.skipped());
  // Its problems are kept for the end, as the screen would hide them.
  input::Watcher watcher(options.inputs.given(), !options.once);
  analysis::SnapshotTaker taker;
  analysis::Snapshot snapshot;
  const auto update = [&] {
    watcher.look(run);
    snapshot = taker.update(run);
    return !options.once && !run.is_over();
  };
  const auto frame = [&](size_t height) {
    if (run.has_logs()) return results::to_text(snapshot, style_of(), height);
    results::Text text(style_of());
    text.line("Waiting for a log.");
    for (const std::string& problem : watcher.problems()) text.line(problem);
    return text;
  };
  const auto print_frame = [&] {
    options.format == "json" ? print(results::to_json(snapshot)) : print(frame(kPlainHeight));
  };

  bool goes_on = update();
  if (goes_on && options.format == "text" && Screen::is_possible()) {
    Screen screen;
    do {
      screen.draw(frame(screen.height()));
    } while (screen.wait(std::chrono::nanoseconds(*interval)) && update());
  } else {
    for (; goes_on; goes_on = update()) {
      print_frame();
      if (options.format == "text") print("\n");
      std::this_thread::sleep_for(std::chrono::nanoseconds(*interval));
    }
  }
  tell(watcher.problems());
  if (!run.has_logs()) return 1;
  tell(symbols::unmatched_skips(run.model()));
  print_frame();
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

}  // namespace top_command

const Subcommand kTop{"top", "clprof top logs/",
                      "Show a live table while the program runs. Press q to leave.", top_command::declare};

}  // namespace clprof::cli
