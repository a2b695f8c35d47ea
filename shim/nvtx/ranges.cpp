#include "nvtx/ranges.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/basics/thread_id.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/thread/thread_log.hpp"

namespace clprof::shim::nvtx {
namespace {

constexpr size_t kMaxNames = 1 << 16;
constexpr size_t kMaxWaiting = 1 << 14;

struct Range {
  Site site;
  uint32_t thread;
  uint64_t start;
  uint64_t end = 0;
};

struct State {
  std::map<uint64_t, Range> waiting;
  std::vector<log::LabelRecord> labels;
  uint64_t not_kept = 0;
  std::unordered_set<std::string_view> names;
};
CLPROF_PER_PROCESS Lazy<Guarded<State>> state;
constinit std::atomic<uint64_t> last_waiting_id = log::kWaitingIdBase;

ThreadLog* recording_log() { return Session::existing() ? ThreadLog::recording() : nullptr; }

// Ranges that end before there is a log are kept for it. In a pause between windows, they are not wanted.
uint64_t keep(const Site& site, bool is_instant) {
  if (is_instant && (Session::existing() || is_asleep())) return 0;
  auto& [mutex, all] = state.get();
  const std::lock_guard lock(mutex);
  if (all.waiting.size() >= kMaxWaiting) {
    ++all.not_kept;
    const auto ended =
        std::ranges::find_if(all.waiting, [](const auto& each) { return each.second.end != 0; });
    if (ended == all.waiting.end()) return 0;
    all.waiting.erase(ended);
  }
  const uint64_t time = now(), id = ++last_waiting_id;
  all.waiting.emplace(id, Range{site, static_cast<uint32_t>(thread_id()), time, is_instant ? time : 0});
  return id;
}

uint64_t wait_for_log(const Site& site, bool is_instant) {
  const uint64_t id = keep(site, is_instant);
  if (recording_log()) write_waiting();  // another thread has opened it meanwhile
  return id;
}

const char* bounded_intern(std::string_view text) {
  auto& [mutex, all] = state.get();
  const std::lock_guard lock(mutex);
  if (const auto known = all.names.find(text); known != all.names.end()) return known->data();
  std::string general;
  if (all.names.size() >= kMaxNames) {
    text = general = without_numbers(text);
    if (const auto known = all.names.find(text); known != all.names.end()) return known->data();
    if (all.names.size() == kMaxNames)
      say(LogLevel::warn, "over 65,536 names of ranges are in use; from now on their digits are left out");
    if (all.names.size() >= 2 * kMaxNames) return kTooManyNames;
  }
  return all.names.emplace(intern(text), text.size()).first->data();
}

void end(uint64_t id, bool is_kept_for_log) {
  if (id >= log::kWaitingIdBase) {
    auto& [mutex, all] = state.get();
    const std::lock_guard lock(mutex);
    if (const auto range = all.waiting.find(id); range != all.waiting.end()) {
      range->second.end = now();
      if (Session::existing() ? !recording_log() : !is_kept_for_log) all.waiting.erase(range);
      return;
    }
  }
  if (ThreadLog* const log = id != 0 && Session::existing() ? ThreadLog::current() : nullptr)
    log->leave(id, 0);
}

}  // namespace

const char* range_name(std::string_view text) {
  struct RecentNames : std::array<const char*, 64> {};
  RecentNames& recent = PerThread<RecentNames>::get();
  const char*& known = recent[std::hash<std::string_view>()(text) % recent.size()];
  if (!known || known != text) known = bounded_intern(text);
  return known;
}

uint64_t begin_range(const char* domain, const char* name) {
  const Site site{.call = domain, .name = name, .kind = Kind::range};
  ThreadLog* const log = recording_log();
  return log ? log->enter(site, now()) : wait_for_log(site, false);
}

void mark(const char* domain, const char* name) {
  const Site site{.call = domain, .name = name, .kind = Kind::mark};
  if (ThreadLog* const log = recording_log()) {
    const uint64_t time = now();
    log->call(site, time, time);
  } else {
    wait_for_log(site, true);
  }
}

void end_range(uint64_t id) { end(id, !is_asleep()); }

void end_unasked_range(uint64_t id) { end(id, false); }

void label(const log::LabelRecord& record) {
  auto& [mutex, all] = state.get();
  const std::lock_guard lock(mutex);
  if (Session* const session = Session::existing()) {
    session->note(record);
  } else if (all.labels.size() < kMaxWaiting) {
    all.labels.push_back(record);
  }
}

void write_waiting() {
  auto* const existing = state.existing();
  ThreadLog* const log = existing ? ThreadLog::current() : nullptr;
  if (!log) return;
  const std::lock_guard lock(existing->mutex);
  State& all = existing->value;
  for (const log::LabelRecord& record : std::exchange(all.labels, {})) log->session().note(record);
  for (const auto& [id, range] : std::exchange(all.waiting, {})) {
    if (range.end == 0 || range.end >= window::opened_at())
      log->write_late(range.site, id, range.thread, range.start, range.end);
  }
  if (const uint64_t lost = std::exchange(all.not_kept, 0); lost != 0 && !window::is_limited()) {
    log->session().report_loss(std::to_string(lost) +
                               " NVTX ranges from before the first GPU call are not recorded");
  }
}

}  // namespace clprof::shim::nvtx
