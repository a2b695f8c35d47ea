#include "core/thread/own_time.hpp"

#include <unistd.h>

#include <utility>

#include "core/basics/per_process.hpp"
#include "core/basics/thread_id.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/thread_log.hpp"

namespace clprof::shim {
namespace {

constexpr uint64_t kShortest = kMillisecond / 10;

struct Span {
  const char* work = nullptr;
  uint32_t thread = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

// Only what comes before a thread's first call waits here.
struct Waiting {
  std::array<Span, 8> spans{};
  size_t count = 0;
};
CLPROF_PER_PROCESS Guarded<Waiting> waiting;

Site site_of(const char* work) { return {.call = work, .kind = Kind::profiler}; }

bool is_recorded(const ThreadLog& log, uint64_t start) {
  return window::is_open() && start >= window::opened_at() && log.session().is_recording();
}

}  // namespace

OwnTime::~OwnTime() {
  const uint64_t end = now();
  if (end - start_ < kShortest || is_background_thread()) return;
  if (ThreadLog* const log = ThreadLog::existing()) {
    if (is_recorded(*log, start_)) log->call(site_of(work_), start_, end);
    return;
  }
  const std::lock_guard lock(waiting.mutex);
  auto& [spans, count] = waiting.value;
  if (count < spans.size()) spans[count++] = {work_, static_cast<uint32_t>(thread_id()), start_, end};
}

void OwnTime::write_waiting(ThreadLog& log) {
  std::unique_lock lock(waiting.mutex);
  const Waiting taken = std::exchange(waiting.value, {});
  lock.unlock();
  for (const Span& span : std::span(taken.spans).first(taken.count)) {
    if (is_recorded(log, span.start))
      log.write_late(site_of(span.work), log.new_id(), span.thread, span.start, span.end);
  }
}

}  // namespace clprof::shim
