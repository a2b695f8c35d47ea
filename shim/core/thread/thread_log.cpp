#include "core/thread/thread_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/basics/hashing.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/thread_id.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/own_time.hpp"

namespace clprof::shim {
namespace {

struct Pool {
  std::mutex mutex;
  ThreadLog* idle = nullptr;
  uint32_t writers = 0;
  uint32_t with_own_chunks = 0;
  log::SharedChunks* shared = nullptr;
};
CLPROF_PER_PROCESS Pool pool;
constinit std::optional<pthread_key_t> thread_end_key;

// Each open chunk takes 64 KiB of memory and of the log, so past a number of threads, the others share one.
log::SharedChunks* chunks_to_share(log::LogFile& file) {
  constexpr uint64_t kMostOwn = 64, kLeastOwn = 3;
  const uint64_t kept = file.kept_size() / log::kSlotSize;
  if (pool.with_own_chunks < (kept == 0 ? kMostOwn : std::clamp(kept / 8, kLeastOwn, kMostOwn)) ||
      is_background_thread()) {
    ++pool.with_own_chunks;
    return nullptr;
  }
  if (!pool.shared) pool.shared = new log::SharedChunks(file, ++pool.writers);
  return pool.shared;
}

}  // namespace

ThreadLog::ThreadLog(Session& session, uint32_t writer_id, log::SharedChunks* shared)
    : session_(session),
      file_(session.file()),
      logs_calls_first_(session.watches_launches() || session.sample() != 1),
      writer_(shared ? log::ChunkWriter(*shared, now()) : log::ChunkWriter(file_, writer_id, now())),
      sites_([&session](const Site& site) { return session.define(site); }),
      sampler_(session.sample(), file_.file_id() ^ uint64_t{writer_id} << 32),
      last_id_(uint64_t{writer_id} << log::kCallNumberBits) {}

ThreadLog* ThreadLog::acquire() {
  Session* const session = Session::get();
  if (!session) return nullptr;
  if (mine) return mine;  // starting the session may have logged something
  const log::QuietScope quiet;
  {
    const std::lock_guard lock(pool.mutex);
    if (pthread_key_t key; !thread_end_key && pthread_key_create(&key, release) == 0) thread_end_key = key;
    if (pool.idle && !is_background_thread()) {
      mine = std::exchange(pool.idle, pool.idle->next_idle_);
    } else {
      guarded([&] {
        log::SharedChunks* const shared = chunks_to_share(session->file());
        newest = mine = new ThreadLog(*session, ++pool.writers, shared);
      });
    }
    if (!mine) return nullptr;
    if (thread_end_key) pthread_setspecific(*thread_end_key, mine);
  }
  mine->writer_.set_thread(thread_id());
  if (!is_background_thread()) mine->owner_ = thread_id();
  OwnTime::write_waiting(*mine);
  return mine;
}

void ThreadLog::release(void* log) {
  if (log != mine) return;  // the parent's, from before a fork
  const std::lock_guard lock(pool.mutex);
  mine->owner_ = 0;
  mine->next_idle_ = pool.idle;
  pool.idle = std::exchange(mine, nullptr);
}

CLPROF_PER_PROCESS std::atomic<const ThreadLog*> ThreadLog::newest = nullptr;

bool ThreadLog::wait_for_log() {
  if (file_.intake() == Intake::behind) {
    const OwnTime own_time("clprof: writing the log");
    file_.wait_for_writer();
  }
  return file_.intake() < Intake::paused;
}

uint8_t ThreadLog::draw(const Site& site) {
  uint32_t launches = 0;
  guarded([&] { launches = sites_.count_launch(site); });
  return sampler_.flags_after(launches);
}

[[gnu::flatten]] uint64_t ThreadLog::enter(const Site& site, uint64_t start, uint64_t id) {
  return enter_inline(site, start, id);
}

Ticket ThreadLog::leave(uint64_t id, int32_t error) {
  const uint64_t end = now();
  if (id != 0) writer_.call_returned(id, end, error);
  return {id, end};
}

void ThreadLog::complete(uint64_t id, const Site& site, const log::DeviceTimes& times) {
  if (const SiteUse use = find(site); use.id != 0) writer_.completion(id, times, use.id, use.shape);
}

// The text is compared too, since an unloaded module's addresses are reused.
const char* ThreadLog::name(const char* text) {
  if (!text) return nullptr;
  const uint64_t key = std::rotl(reinterpret_cast<uintptr_t>(text) * kHashMultiplier, 32);
  if (const char* const* const known = names_.find(key); known && std::strcmp(*known, text) == 0)
    return *known;
  if (names_.size() >= SiteTable::kMaxEntries) names_ = {};
  const char* const name = intern_kernel_name(text);
  return is_only_in_log(name) ? name : names_.set(key, name);
}

void ThreadLog::write_late(const Site& site, uint64_t id, uint32_t thread, uint64_t start, uint64_t end) {
  writer_.set_thread(thread);
  if (enter(site, start, id) != 0 && end != 0) writer_.call_returned(id, end, 0);
  writer_.set_thread(thread_id());
}

void ThreadLog::fail(const Ticket& ticket, int32_t error) {
  order_after(ticket.logged_at);
  writer_.record(log::FailureRecord{ticket.id, error});
}

}  // namespace clprof::shim
