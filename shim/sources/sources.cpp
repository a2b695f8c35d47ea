#include "sources/sources.hpp"

#include <unistd.h>
#include <climits>
#include <cstring>
#include <map>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/side_job.hpp"
#include "core/options.hpp"
#include "core/session.hpp"
#include "python/cells.hpp"
#include "sources/source_files.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kMostSourceLines = 1 << 14;
constexpr uint64_t kBetweenReadings = 500 * kMillisecond;

struct ReadFile {
  const char* path;
  std::optional<SourceOrigin> origin;  // the first time
  std::vector<SourceLine> lines;
  uint32_t cell = 0;
};

struct Sources {
  std::map<std::pair<const char*, uint32_t>, bool> seen;  // whether in a call
  std::map<const char*, WantedLines> wanted;
  std::map<const char*, WantedLines> wanted_of_cells;
  std::map<const char*, uint32_t> cell_numbers;
  bool will_read_cells = false;
  std::vector<ReadFile> read;
  std::map<const char*, log::Origin> origins;
  std::map<const char*, uint32_t> ids;
  uint64_t last_reading = 0;
};
CLPROF_PER_PROCESS Lazy<Guarded<Sources>> sources;

// False if none was left.
bool read_next_file() {
  auto& [mutex, state] = sources.get();
  std::unique_lock lock(mutex);
  if (state.wanted.empty()) return false;
  const auto next = state.wanted.extract(state.wanted.begin());
  ReadFile file{next.key()};
  if (!state.origins.contains(file.path)) {
    lock.unlock();
    file.origin = origin_of(file.path);
    lock.lock();
    state.origins[file.path] = file.origin->origin;
  }
  if (state.origins[file.path] != log::Origin::standard_library) {
    lock.unlock();
    file.lines = read_lines(file.path, next.mapped(), Session::existing()->start_wall_time());
    lock.lock();
  }
  state.read.push_back(std::move(file));
  return true;
}

// A file that is opened in the host's table would take one of its numbers, and end its locks on that file.
void read_wanted_files() {
  static constinit std::atomic<pid_t> busy_in = 0;
  if (busy_in.exchange(getpid()) == getpid()) return;
  const bool may_open = log::leave_hosts_descriptors();
  guarded([&] {
    while (may_open && read_next_file()) {
    }
  });
  busy_in = 0;
}

void log_read_files(Session& session, Sources& state) {
  for (const auto& [path, origin, lines, cell] : std::exchange(state.read, {})) {
    const uint32_t id = state.ids.try_emplace(path, state.ids.size() + 1).first->second;
    if (origin) session.note(log::SourceFileRecord{id, path, origin->package, origin->origin, cell});
    for (const auto& [number, text, nest] : lines)
      session.note(log::SourceLineRecord{id, number, options().source_text ? text : std::string_view(),
                                         nest.loop, nest.loops, nest.is_conditional});
  }
}

// A slow file system holds up only the job, whose results are then logged the next time.
void read_and_log(uint64_t pause, uint64_t patience) {
  Session* const session = Session::existing();
  if (!session) return;
  auto& [mutex, state] = sources.get();
  std::unique_lock lock(mutex);
  if (!state.wanted.empty() && now() - state.last_reading >= pause) {
    state.last_reading = now();
    lock.unlock();
    run_side_job(read_wanted_files, now() + patience);
    lock.lock();
  }
  log_read_files(*session, state);
}

void read_cells() {
  auto& [mutex, state] = sources.get();
  std::unique_lock lock(mutex);
  state.will_read_cells = false;
  auto wanted = std::exchange(state.wanted_of_cells, {});
  lock.unlock();
  for (auto& [path, lines] : wanted) {
    const std::optional<Cell> cell = find_cell(path);
    const std::lock_guard again(mutex);
    if (!cell) {  // a file that only has such a name
      if (*path == '/' && !lines.empty()) state.wanted[path].merge(lines);
      continue;
    }
    ReadFile file{.path = path, .cell = cell->number};
    if (std::exchange(state.cell_numbers[path], cell->number) != cell->number) file.origin.emplace();
    if (!lines.empty()) file.lines = lines_in(cell->text, lines);
    state.read.push_back(std::move(file));
    log_read_files(*Session::existing(), state);
  }
}

int on_gil(void*) {
  const KeepErrno keep_errno;
  guarded(read_cells);
  return 0;
}

}  // namespace

void want_source(const char* file, uint32_t line, bool is_of_call) {
  const bool is_cell = log::is_cell_path(file);
  if ((*file != '/' && !is_cell) || std::strlen(file) >= PATH_MAX) return;
  auto& [mutex, state] = sources.get();
  const std::lock_guard lock(mutex);
  // A cell that is run again has the same name, and a new number.
  if (is_cell) state.wanted_of_cells.try_emplace(file);
  if (is_cell && !state.will_read_cells) state.will_read_cells = call_with_gil(on_gil);
  if (state.seen.size() == kMostSourceLines) return;
  const auto [entry, is_new] = state.seen.try_emplace({file, line}, is_of_call);
  if (is_new || (is_of_call && !entry->second))
    (is_cell ? state.wanted_of_cells : state.wanted)[file][line] = entry->second = is_of_call;
}

void log_sources() { read_and_log(kBetweenReadings, 10 * kMillisecond); }

void log_last_sources() { read_and_log(0, 250 * kMillisecond); }

}  // namespace clprof::shim
