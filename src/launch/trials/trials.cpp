#include "launch/trials/trials.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>

#include "launch/recording.hpp"
#include "launch/trials/command_times.hpp"
#include "launch/trials/interruption.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "symbols/source_text.hpp"

namespace clprof::launch {
namespace {

constexpr std::array<const char*, 2> kSides{"old", "new"};
// Each interim analysis is another chance of a false alarm, so they are few.
constexpr std::array<size_t, 8> kInterimRuns{6, 9, 13, 19, 28, 42, 64, 100};
constexpr size_t kFewestRuns = 5;

std::string last_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) last = std::move(line);
  }
  return ellipsized(printable(last), 200);
}

struct Trial {
  std::vector<std::string> logs;
  model::Time wall_time = 0;
  bool is_whole = false;
};

Trial record_once(const Trials& trials, size_t side, const std::string& subfolder, Guardian& guardian) {
  const std::string command = symbols::shown_command(trials.commands[side]);
  const std::string output = fmt::format("{}/{}.txt", trials.folder, kSides[side]);
  std::string pattern;
  for (const char letter : fmt::format("{}/{}/", trials.folder, subfolder))
    pattern.append(letter == '%' ? 2 : 1, letter);
  // What a program prints is not redacted, so it is for its owner alone.
  if (const int file = creat(output.c_str(), 0600); file >= 0) close(file);
  const Recording recording = record(
      {"/bin/sh", "-c", R"(exec /bin/sh -c "$1" </dev/null >"$0" 2>&1)", output, trials.commands[side]},
      pattern, guardian, Role::trial);
  std::signal(SIGPIPE, SIG_DFL);  // or the next command would inherit that it is ignored
  const int interruption = recording.ending.interruption;
  if (interruption != 0) {
    guardian.end_all(SIGTERM);
    Interruption::note(interruption);
  }
  Trial trial{.wall_time = recording.ending.wall_time.count(), .is_whole = interruption == 0};
  std::string why_none;
  try {
    trial.logs = gather_logs(recording);
  } catch (const Error& error) {
    why_none = error.what();
  }
  if (!trial.is_whole) return trial;
  const int status = recording.ending.wait_status;
  if (status != 0) {
    const std::string last = last_line_of(output);
    throw Error("'{}' {} {}{}. Its output and the logs so far are in {}", command,
                WIFSIGNALED(status) ? "was ended by signal" : "failed with status",
                WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), last.empty() ? "" : ": " + last,
                trials.folder);
  }
  if (!why_none.empty()) throw Error("'{}': {}", command, why_none);
  return trial;
}

// Among the whole runs, `diff` would count them. They are kept, as they show where a run that hung had got
// to.
void set_aside(const std::array<Trial, 2>& pair, const std::string& folder) {
  for (const size_t side : {0, 1}) {
    const std::filesystem::path aside = std::filesystem::path(folder) / "interrupted" / kSides[side];
    for (const std::filesystem::path log : pair[side].logs) {
      std::error_code error;
      std::filesystem::create_directories(aside, error);
      std::filesystem::rename(log, aside / log.filename(), error);
      if (error)
        notice(
            fmt::format("{}: cannot move it from among the whole runs: {}", log.string(), error.message()));
    }
  }
}

// What a command has left running would outlast the comparison.
struct TidyGuardian : Guardian {
  ~TidyGuardian() { end_all(SIGTERM); }
};

}  // namespace

TrialsResult compare(const Trials& trials) {
  std::error_code error;
  std::filesystem::create_directories(trials.folder, error);
  if (error) throw Error("{}: cannot make this folder: {}", trials.folder, error.message());
  if (!std::filesystem::is_empty(trials.folder))
    throw Error("{}: is not empty, and other logs would be taken for these", trials.folder);

  constexpr uint64_t kBarSteps = 1000;
  const size_t most_runs = trials.runs.value_or(kInterimRuns.back());
  const auto began = std::chrono::steady_clock::now();
  const auto time_used = [&] {
    return trials.runs
               ? 0
               : std::chrono::duration<double>(std::chrono::steady_clock::now() - began) / trials.most_time;
  };
  Progress progress("Comparing", kBarSteps);
  uint64_t shown = 0;
  std::array<analysis::Side, 2> sides{
      {{symbols::shown_command(trials.commands[0])}, {symbols::shown_command(trials.commands[1])}}};
  TidyGuardian guardian;
  const Interruption interruption;
  const auto diff_so_far = [&] {
    return analysis::diff(sides[0], sides[1], trials.by, trials.limit, !trials.runs);
  };
  std::random_device random;
  // The first pair is the warm-up.
  for (size_t runs = 0; Interruption::signal() == 0; ++runs) {
    const size_t first = random() % 2;
    std::array<Trial, 2> pair;
    for (const size_t side : {first, 1 - first}) {
      if (Interruption::signal() != 0) break;
      pair[side] = record_once(trials, side, runs == 0 ? "warm-up" : kSides[side], guardian);
      const double pairs = static_cast<double>(runs) + (side == first ? 0.5 : 1);
      const double done = std::max(pairs / static_cast<double>(most_runs + 1),
                                   std::min(time_used(), pairs / (kFewestRuns + 1)));
      progress.advance(static_cast<uint64_t>(done * kBarSteps) -
                       std::exchange(shown, static_cast<uint64_t>(done * kBarSteps)));
    }
    // The test is on pairs, so a whole run goes too if its partner is not.
    if (!pair[0].is_whole || !pair[1].is_whole) {
      set_aside(pair, trials.folder);
      break;
    }
    if (runs == 0) continue;
    for (const size_t side : {0, 1}) {
      const Trial& trial = pair[side];
      note_command_time(trial.logs.front(), trial.wall_time);
      sides[side].runs.emplace_back(trials.measure(trial.logs, trial.logs.front())).command_time =
          trial.wall_time;
    }
    const bool is_last = runs == most_runs || (runs >= kFewestRuns && time_used() >= 1);
    if (!is_last && (trials.runs || std::ranges::count(kInterimRuns, runs) == 0)) continue;
    analysis::Diff result = diff_so_far();
    if (is_last || result.is_clear()) return {std::move(result), Interruption::signal()};
  }
  TrialsResult result{.interruption = Interruption::signal()};
  if (!sides[0].runs.empty()) result.diff.emplace(diff_so_far()).is_interrupted = true;
  return result;
}

}  // namespace clprof::launch
