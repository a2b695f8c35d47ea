// How long each of compare's commands took. A log knows only its own process, so the times are kept in a file
// beside the folders of the logs, where diff finds them too.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "model/model.hpp"

namespace clprof::launch {

// A run is named by the first of its logs. Throws Error.
void note_command_time(const std::string& log, model::Time time);

class CommandTimes {
 public:
  // None unless `compare` recorded this run, and it is still in its place.
  std::optional<model::Time> of(const std::string& log);

 private:
  std::map<std::filesystem::path, std::map<std::string, model::Time>> files_;
};

}  // namespace clprof::launch
