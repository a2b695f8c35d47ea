#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "input/live/live_run.hpp"

namespace clprof::input {

// Keeps a live run's list of logs up to date, since ranks and child processes begin at their own times.
class Watcher {
 public:
  // `inputs` are logs and folders; none means the newest run here. With `can_wait`, a folder may be empty
  // yet.
  Watcher(std::vector<std::string> inputs, bool can_wait) : inputs_(std::move(inputs)), can_wait_(can_wait) {}

  // Adds the new logs to the run, and refreshes it. Throws Error.
  void look(LiveRun& run);
  // All so far, each as a line for the user.
  std::vector<std::string> problems() const;

 private:
  bool may_have_changed(const std::string& folder);
  void gather(LiveRun& run, const std::string& folder, auto&& list);

  std::vector<std::string> inputs_;
  bool can_wait_;
  bool is_first_look_ = true;
  std::map<std::string, std::filesystem::file_time_type> listed_;
  std::set<std::string> problems_;
  std::map<std::string, std::string> unreadable_;
};

}  // namespace clprof::input
