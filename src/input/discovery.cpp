#include "input/discovery.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <span>

#include "input/formats.hpp"
#include "log/read/log_reader.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

namespace fs = std::filesystem;

// What the start of a log says. An unreadable one has only its path and the time of its last change.
struct Glance {
  std::string path;
  std::string run_id;
  std::string host;
  uint32_t pid = 0;
  uint32_t group = 0;
  uint32_t rank_plus_one = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

Glance glance_at(const std::string& path) {
  Glance glance{.path = path};
  if (struct stat status{}; stat(path.c_str(), &status) == 0) {
    glance.start = glance.end = status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec;
  }
  try {
    log::LogReader reader(path, log::LogReader::Extent::first_slot);
    reader.read_definitions([&](const log::Entry& entry) {
      const auto process = entry.as<log::ProcessRecord>();
      if (!process) return;
      glance = {path,
                std::string(process->run_id),
                std::string(process->host),
                process->pid,
                process->process_group,
                process->rank_plus_one,
                process->start_wall_time,
                process->start_wall_time + reader.status(log::Status::alive_ns)};
    });
  } catch (const Error&) {  // opening it as an input will say why
  }
  return glance;
}

// Without `clprof run` there is no id, and a run is the processes of one job that lived at the same time.
bool same_run(const Glance& a, const Glance& b) {
  if (!a.run_id.empty() || !b.run_id.empty()) return a.run_id == b.run_id;
  if (a.pid == 0 || b.pid == 0) return false;
  const bool same_job = a.host == b.host && a.group == b.group;
  const bool overlap = a.start <= b.end && b.start <= a.end;
  constexpr uint64_t kExecGap = 2'000'000'000;
  const bool is_exec =
      same_job && a.pid == b.pid && a.start <= b.end + kExecGap && b.start <= a.end + kExecGap;
  return is_exec || (overlap && (same_job || (a.rank_plus_one != 0 && b.rank_plus_one != 0)));
}

// Moves the logs of the first one's run to the front, and returns where they end.
auto gather_run_of_first(std::vector<Glance>& logs) {
  auto run_end = logs.begin() + 1;
  for (auto member = logs.begin(); member != run_end; ++member) {
    run_end =
        std::partition(run_end, logs.end(), [&](const Glance& other) { return same_run(*member, other); });
  }
  return run_end;
}

void sort_naturally(std::vector<std::string>& paths) {
  std::ranges::sort(paths, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
}

// Each rank may have had a `clprof run` of its own, so logs are of the run before unless that has their
// ranks. So is a log that says nothing of itself.
std::vector<std::vector<std::string>> runs_among(const std::vector<std::string>& paths) {
  std::vector<Glance> left;
  left.reserve(paths.size());
  for (const std::string& path : paths) left.push_back(glance_at(path));
  std::vector<std::vector<std::string>> runs;
  std::set<uint32_t> ranks;  // of the last run, each plus one
  while (!left.empty()) {
    std::iter_swap(left.begin(), std::ranges::min_element(left, {}, &Glance::start));
    const std::span group(left.begin(), gather_run_of_first(left));
    const bool repeats = std::ranges::any_of(
        group, [&](const Glance& log) { return log.pid != 0 && ranks.contains(log.rank_plus_one); });
    if (runs.empty() || repeats) {
      runs.emplace_back();
      ranks.clear();
    }
    for (const Glance& log : group) {
      runs.back().push_back(log.path);
      if (log.pid != 0) ranks.insert(log.rank_plus_one);
    }
    left.erase(left.begin(), left.begin() + static_cast<ptrdiff_t>(group.size()));
  }
  for (std::vector<std::string>& run : runs) sort_naturally(run);
  return runs;
}

bool is_own_log(const std::string& path) { return path.ends_with(".clprof") || is_log(path); }

std::vector<std::string> logs_in(const fs::path& folder, bool (*is_wanted)(const std::string&) = is_own_log) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (!entry.is_regular_file(ignored)) continue;
    if (is_wanted(entry.path())) paths.push_back(entry.path().lexically_normal());
  }
  if (error) throw Error("{}: cannot list: {}", folder.string(), error.message());
  sort_naturally(paths);
  return paths;
}

// torch_npu's traces lie in folders of their own, beside tables and databases of the same events.
std::vector<std::string> foreign_inputs_in(const fs::path& folder) {
  std::vector<std::string> paths;
  std::error_code ignored;
  const auto look_in = [&](const fs::path& place) {
    const fs::path trace = (place / "trace_view.json").lexically_normal();
    if (fs::is_regular_file(trace, ignored)) paths.push_back(trace);
  };
  if (fs::canonical(folder, ignored).filename() == kAscendFolder) look_in(folder);
  if (paths.empty()) paths = logs_in(folder, is_foreign_input);
  if (!paths.empty()) return paths;
  look_in(folder / kAscendFolder);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    look_in(entry.path() / kAscendFolder);
  sort_naturally(paths);
  return paths;
}

}  // namespace

bool is_log(const std::string& path) {
  try {
    char start[log::kFileMagic.size()];
    return log::LogReader::has_magic({start, File::open_to_read(path).read_at(start, sizeof start, 0)});
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::string> expand_folders(const std::vector<std::string>& inputs) {
  std::vector<std::string> paths;
  for (const std::string& input : inputs) {
    if (std::error_code ignored; !fs::is_directory(input, ignored)) {
      paths.push_back(input);
      continue;
    }
    // Other formats beside our logs are likely to be exports of them.
    std::vector<std::string> found = logs_in(input);
    if (found.empty()) found = foreign_inputs_in(input);
    if (found.empty()) throw Error("{}: no clprof logs in this folder", input);
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

std::vector<std::string> newest_run() {
  std::vector<Glance> logs;
  for (const std::string& path : logs_in(".")) logs.push_back(glance_at(path));
  if (logs.empty())
    throw Error("no clprof logs in the current folder; record one with: clprof run -- PROGRAM");

  std::iter_swap(logs.begin(), std::ranges::max_element(logs, {}, &Glance::start));
  logs.erase(gather_run_of_first(logs), logs.end());
  std::vector<std::string> paths;
  paths.reserve(logs.size());
  for (const Glance& log : logs) paths.push_back(log.path);
  sort_naturally(paths);
  return paths;
}

bool has_several_runs(const std::vector<std::string>& paths) {
  return paths.size() > 1 && runs_among(paths).size() > 1;
}

std::vector<std::vector<std::string>> runs_in(const std::string& input) {
  std::vector<std::vector<std::string>> runs;
  std::error_code ignored;
  if (fs::is_directory(input, ignored) && logs_in(input).empty() && foreign_inputs_in(input).empty()) {
    std::vector<std::string> folders;
    for (const fs::directory_entry& entry : fs::directory_iterator(input, ignored)) {
      if (entry.is_directory(ignored)) folders.push_back(entry.path());
    }
    sort_naturally(folders);
    for (const std::string& folder : folders)
      std::ranges::move(runs_among(expand_folders({folder})), std::back_inserter(runs));
  }
  return runs.empty() ? runs_among(expand_folders({input})) : runs;
}

std::vector<std::string> logs_of_run(const std::vector<std::string>& candidates, const std::string& run_id) {
  std::vector<std::string> paths = candidates;
  std::erase_if(paths, [&](const std::string& path) { return glance_at(path).run_id != run_id; });
  sort_naturally(paths);
  return paths;
}

}  // namespace clprof::input
