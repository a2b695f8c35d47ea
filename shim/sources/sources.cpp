#include "sources/sources.hpp"

#include <unistd.h>
#include <climits>
#include <cstring>
#include <map>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/options.hpp"
#include "core/session.hpp"
#include "core/thread/own_threads.hpp"
#include "log/privacy/readers.hpp"
#include "python/cells.hpp"
#include "sources/source_files.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kMostSourceLines = 1 << 14;
// Short, so that the exit seldom finds anything left to read.
constexpr uint64_t kBetweenReadings = 100 * kMillisecond;
constexpr uint64_t kLongestReading = 100 * kMillisecond;

struct ReadFile {
  const char* path;
  std::optional<SourceOrigin> origin;  // the first time
  std::vector<SourceLine> lines;
  uint32_t cell = 0;
};

struct Sources {
  std::set<std::pair<const char*, uint32_t>> seen;
  std::map<const char*, WantedLines> wanted;
  std::map<const char*, WantedLines> wanted_of_cells;
  std::map<const char*, uint32_t> cell_numbers;
  bool will_read_cells = false;
  std::vector<ReadFile> read;
  std::map<const char*, log::Origin> origins;
  std::map<const char*, uint32_t> ids;
  uint64_t last_reading = 0;  // when it began
};
CLPROF_PER_PROCESS Lazy<Guarded<Sources>> sources;
CLPROF_PER_PROCESS std::atomic<bool> is_reading = false;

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
    const Session& session = *Session::existing();
    file.lines =
        lines_in(read_source(file.path, session.start_wall_time()), next.mapped(), options().redacts);
    if (!log::may_quote(file.path, session.path())) {
      for (SourceLine& line : file.lines) line.text.clear();
    }
    lock.lock();
  }
  state.read.push_back(std::move(file));
  return true;
}

// A file that is opened in the host's table would take one of its numbers, and end its locks on that file.
void read_wanted_files() {
  if (is_reading.exchange(true)) return;
  const bool may_open = has_own_descriptors();
  guarded([&] {
    while (may_open && read_next_file()) {
    }
  });
  is_reading = false;
}

void log_read_files(Session& session, Sources& state) {
  for (const auto& [path, origin, lines, cell] : std::exchange(state.read, {})) {
    const uint32_t id = state.ids.try_emplace(path, state.ids.size() + 1).first->second;
    if (origin) session.note(log::SourceFileRecord{id, path, origin->package, origin->origin, cell});
    for (const auto& [number, text, blocks] : lines)
      session.note(log::SourceLineRecord{.file = id,
                                         .line = number,
                                         .text = options().source_text ? text : std::string_view(),
                                         .blocks = blocks});
  }
}

// A slow file system holds up only the job, whose results are then logged the next time. A job is waited for
// only until it is `patience` old, so one that hangs costs nothing more.
void read_and_log(uint64_t pause, uint64_t patience) {
  Session* const session = Session::existing();
  if (!session) return;
  auto& [mutex, state] = sources.get();
  std::unique_lock lock(mutex);
  if (!is_reading && !state.wanted.empty() && now() - state.last_reading >= pause) {
    state.last_reading = now();
    lock.unlock();
    run_side_job(read_wanted_files, now() + patience, Descriptors::own);
    lock.lock();
  }
  const uint64_t deadline = state.last_reading + patience;
  lock.unlock();
  while (is_reading && now() < deadline) usleep(1000);
  lock.lock();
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
    if (!lines.empty()) file.lines = lines_in(cell->text, lines, options().redacts);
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

void want_source(const char* file, uint32_t line) {
  const bool is_cell = log::is_cell_path(file);
  if ((*file != '/' && !is_cell) || std::strlen(file) >= PATH_MAX) return;
  auto& [mutex, state] = sources.get();
  std::unique_lock lock(mutex);
  if (state.seen.size() < kMostSourceLines && state.seen.emplace(file, line).second)
    (is_cell ? state.wanted_of_cells : state.wanted)[file].insert(line);
  if (!is_cell) return;
  // A cell that is run again has the same name, and a new number.
  state.wanted_of_cells.try_emplace(file);
  if (std::exchange(state.will_read_cells, true)) return;
  lock.unlock();
  if (call_with_gil(on_gil)) return;
  lock.lock();
  state.will_read_cells = false;
}

void log_sources() { read_and_log(kBetweenReadings, 0); }

void log_last_sources() { read_and_log(0, kLongestReading); }

}  // namespace clprof::shim
