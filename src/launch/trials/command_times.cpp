#include "launch/trials/command_times.hpp"

#include <fstream>
#include <iomanip>

#include "support/file.hpp"

namespace clprof::launch {
namespace {

struct TimeEntry {
  std::filesystem::path file;
  std::string name;  // such as "old/run.clprof"
};

TimeEntry entry_for(const std::string& log) {
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::canonical(log, ignored), side = path.parent_path();
  return {side.parent_path() / "wall-times.txt", side.filename() / path.filename()};
}

}  // namespace

void note_command_time(const std::string& log, model::Time time) {
  const TimeEntry entry = entry_for(log);
  std::ofstream file(entry.file, std::ios::app);
  file << std::quoted(entry.name) << ' ' << time << '\n';
  if (!file.flush()) throw_system_error(entry.file, "write");
}

std::optional<model::Time> CommandTimes::of(const std::string& log) {
  const TimeEntry entry = entry_for(log);
  const auto [known, is_new] = files_.try_emplace(entry.file);
  std::map<std::string, model::Time>& times = known->second;
  if (std::error_code ignored; is_new && std::filesystem::is_regular_file(entry.file, ignored)) {
    std::ifstream file(entry.file);
    std::string name;
    for (model::Time time = 0; file >> std::quoted(name) >> time;) {
      if (time > 0 && time < model::kLongestRun) times[name] = time;
    }
  }
  const auto found = times.find(entry.name);
  return found != times.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace clprof::launch
