#pragma once

#include "core/basics/clock.hpp"
#include "core/basics/digest_map.hpp"
#include "core/session.hpp"
#include "core/thread/command_sampler.hpp"
#include "core/thread/site_table.hpp"
#include "core/window.hpp"

namespace clprof::shim {

// Ties a command's device times to the call that made it. An id of zero means that it was not logged.
struct Ticket {
  uint64_t id = 0;
  uint64_t logged_at = 0;
};

// What one thread records with, taking no lock. When the thread ends, another inherits it.
class ThreadLog {
 public:
  // Opens the log if need be. Null if there is none.
  static ThreadLog* current() { return mine ? mine : acquire(); }
  static ThreadLog* existing() { return mine; }
  // Also null outside the window, and while the log takes no calls.
  static ThreadLog* recording() {
    ThreadLog* const log = current();
    return log && window::is_open() && (log->file_.intake() == Intake::open || log->wait_for_log()) ? log
                                                                                                    : nullptr;
  }
  // Leaves this thread's log to the next, as its end would.
  static void release_own() {
    if (mine) release(mine);
  }
  static void forget_after_fork() { mine = nullptr; }
  // Visits the id of each thread of the host that has a log.
  static void each_thread(auto&& visit) {
    for (const ThreadLog* log = newest.load(); log; log = log->older_) {
      if (const uint32_t thread = log->owner_.load(std::memory_order_relaxed)) visit(thread);
    }
  }

  ThreadLog(Session& session, uint32_t writer_id, log::SharedChunks* shared);

  // Sampling and debugging must know a command's site before the driver has it.
  bool logs_calls_first() const { return logs_calls_first_; }
  // The flags that CLPROF_SAMPLE gives the next launch of `site`.
  uint8_t draw(const Site& site);

  uint64_t new_id() { return ++last_id_; }
  // A call that has returned without error.
  Ticket call(const Site& site, uint64_t start, uint64_t end) {
    const SiteUse use = find(site);
    return use.id != 0 ? write_call(use, start, end) : Ticket();
  }
  // The same, for a caller that has compared its site with the expected one.
  const Site& expected_site() const { return sites_.expected(); }
  void prefetch_expected_site() const { sites_.prefetch_expected(); }
  Ticket expected_call(uint64_t start, uint64_t end) {
    return write_call({sites_.take_expected()}, start, end);
  }
  // A call that may block, and its end.
  uint64_t enter(const Site& site, uint64_t start) { return enter(site, start, new_id()); }
  // Under an id that the driver will report the command by.
  uint64_t enter(const Site& site, uint64_t start, uint64_t id);
  [[gnu::always_inline, gnu::flatten]] uint64_t enter_inline(const Site& site, uint64_t start, uint64_t id) {
    const SiteUse use = find(site);
    entered_site_ = use.id;
    return use.id != 0 && writer_.call_entered(id, use.id, use.shape, start) ? id : 0;
  }
  Ticket leave(uint64_t id, int32_t error);

  // Of the call that this thread has entered last.
  uint32_t entered_site() const { return entered_site_; }
  uint32_t id_of(const Site& site) { return find(site).id; }
  void allocated(uint64_t time, uint32_t site, uint64_t handle, uint64_t bytes) {
    writer_.allocation(time, site, handle, bytes);
  }
  [[gnu::always_inline]] void leave_with_memory(uint64_t id, uint32_t site, uint64_t handle, uint64_t bytes) {
    writer_.returned_allocation(id, now(), site, handle, bytes);
  }
  // A driver may free memory on a thread of its own, or in the child of a fork, so this never opens a log. It
  // is logged outside the window too, where the memory was allocated inside it.
  static void released(uint64_t handle, bool is_tensor = false) {
    if (ThreadLog* const log = mine || !Session::existing() ? mine : acquire())
      log->writer_.release(now(), handle, is_tensor);
  }

  // `logged_at` is no earlier than any of their tickets'.
  void complete(std::span<const log::Completion> commands, uint64_t logged_at) {
    order_after(logged_at);
    writer_.completions(commands);
  }
  // A command as the driver describes it, whose call was entered before the last `advance_time`.
  void complete(uint64_t id, const Site& site, const log::DeviceTimes& times);
  void write(const auto& record) { writer_.record(record); }
  void advance_time(uint64_t time = now()) { writer_.time(time); }
  // A span of any thread, from before it could be logged. With no end, `leave` follows.
  void write_late(const Site& site, uint64_t id, uint32_t thread, uint64_t start, uint64_t end);
  void fail(const Ticket& ticket, int32_t error);

  // `intern`, with no lock for text that this thread has seen at the same address.
  const char* name(const char* text);
  Session& session() const { return session_; }

  // The ids of the stacks that this thread has had, by digest.
  DigestMap<uint32_t> stacks;

 private:
  using Intake = log::LogFile::Intake;

  // False if it takes no calls.
  [[gnu::cold]] bool wait_for_log();
  static ThreadLog* acquire();
  static void release(void* log);

  SiteUse find(const Site& site) {
    SiteUse use;
    guarded([&] { use = sites_.find(site); });
    return use;
  }
  [[gnu::always_inline]] Ticket write_call(SiteUse use, uint64_t start, uint64_t end) {
    const uint64_t id = new_id();
    // Our own work on its stack may be logged before it, with a later time.
    const bool is_logged = writer_.call(id, use.id, use.shape, start, end);
    return {is_logged ? id : 0, writer_.latest_time()};
  }
  void order_after(uint64_t logged_at) {
    if (logged_at >= writer_.latest_time()) writer_.time(std::max(now(), logged_at + 1));
  }

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local ThreadLog* mine = nullptr;
  static constinit std::atomic<const ThreadLog*> newest;

  Session& session_;
  log::LogFile& file_;
  const bool logs_calls_first_;
  log::ChunkWriter writer_;
  SiteTable sites_;
  CommandSampler sampler_;
  DigestMap<const char*> names_;
  uint64_t last_id_;
  uint32_t entered_site_ = 0;
  ThreadLog* next_idle_ = nullptr;
  const ThreadLog* older_ = newest;
  std::atomic<uint32_t> owner_ = 0;
};

// Times a call that makes no command. It is in the log before it is forwarded, in case it never returns.
class HostCall {
 public:
  HostCall(ThreadLog* log, const Site& site, uint64_t id = 0)
      : log_(log),
        id_(log_ ? log_->enter(site, now(), id != 0 ? id : log_->new_id()) : 0),
        site_(id_ != 0 && site.device != 0 ? log_->entered_site() : 0) {}
  // For the calls that come by the million.
  [[gnu::always_inline]] HostCall(ThreadLog& log, const Site& site)
      : log_(&log),
        id_(log.enter_inline(site, now(), log.new_id())),
        site_(id_ != 0 && site.device != 0 ? log.entered_site() : 0) {}

  void returned(int32_t error) const {
    if (id_ != 0 && log_ == ThreadLog::existing()) log_->leave(id_, error);  // a callback may have forked
  }
  void write(const auto& record) const {
    if (id_ != 0) log_->write(record);
  }
  bool records_memory() const { return site_ != 0; }
  // In place of `returned`, for a call that has made this memory.
  [[gnu::always_inline]] void allocated(const void* handle, uint64_t bytes) const {
    if (site_ == 0) return returned(0);
    if (log_ == ThreadLog::existing())
      log_->leave_with_memory(id_, site_, reinterpret_cast<uintptr_t>(handle), bytes);
  }

 private:
  ThreadLog* log_;
  uint64_t id_;
  uint32_t site_;
};

}  // namespace clprof::shim
