#include "input/live/watcher.hpp"

#include <utility>

#include "input/discovery.hpp"
#include "input/formats.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

void follow_file(LiveRun& run, const std::string& path) {
  if (!is_log(path) && is_foreign_input(path)) throw Error("{}: top follows only clprof's own logs", path);
  run.follow(path);
}

}  // namespace

// Listing reads the start of every log. A folder's time is coarse, so a recent one proves nothing.
bool Watcher::may_have_changed(const std::string& folder) {
  std::error_code error;
  const auto changed = std::filesystem::last_write_time(folder, error);
  if (error || std::chrono::file_clock::now() - changed < std::chrono::seconds(2)) return true;
  return std::exchange(listed_[folder], changed) != changed;
}

// A folder may have no log yet, and a new log no header.
void Watcher::gather(LiveRun& run, const std::string& folder, auto&& list) {
  if (unreadable_.empty() && !may_have_changed(folder)) return;
  std::vector<std::string> paths;
  try {
    paths = list();
  } catch (const Error&) {
    if (!can_wait_) throw;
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

void Watcher::look(LiveRun& run) {
  if (inputs_.empty()) gather(run, ".", newest_run);
  for (const std::string& input : inputs_) {
    if (std::error_code ignored; input.ends_with('/') || std::filesystem::is_directory(input, ignored)) {
      gather(run, input, [&] { return expand_folders({input}); });
    } else if (is_first_look_) {
      follow_file(run, input);
    }
  }
  is_first_look_ = false;
  for (const std::string& problem : run.refresh()) problems_.insert(problem);
}

std::vector<std::string> Watcher::problems() const {
  std::vector<std::string> all(problems_.begin(), problems_.end());
  for (const auto& [path, problem] : unreadable_) all.push_back(problem);
  return all;
}

}  // namespace clprof::input
