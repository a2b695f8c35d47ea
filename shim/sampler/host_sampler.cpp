#include "sampler/host_sampler.hpp"

#include <unistd.h>
#include <algorithm>
#include <utility>

#include "core/basics/thread_id.hpp"

namespace clprof::shim::sampler {
namespace {

using log::SamplesRecord;
using log::ThreadState;

// A thread that has not run for so many samples is asked after less often.
constexpr uint64_t kLongIdle = 100, kManyThreads = 64;
constexpr size_t kMostHelpersAsked = 4;
constexpr size_t kMostKnownStacks = 1 << 15;
// A free processor takes less than this to start a thread.
constexpr uint64_t kLate = 40'000;
// A quiet look is logged all the same if it is this late, since the process may have been stopped.
constexpr uint64_t kVeryLate = 20 * kMillisecond;

}  // namespace

HostSampler::HostSampler(SampleSink& sink, Scope scope)
    : sink_(sink), scope_(scope), reader_(scope.may_open_files, scope.wants_stacks) {
  if (scope.may_open_files) own_queue_.emplace(file_of_this_thread("schedstat"), SamplesRecord::kDelayUnit);
  find(process_).calls_us = true;
}

HostSampler::Thread& HostSampler::find(uint32_t thread) {
  const auto [entry, is_new] = threads_.try_emplace(thread, thread, scope_.may_open_files);
  if (is_new) entry->second.last_ran = entry->second.last_turn = samples_;
  return entry->second;
}

// A driver's own threads are of no interest, so these are the ones that run Python or have called us.
void HostSampler::find_threads() {
  const bool is_full_search = samples_ % (4 * threads_.size() + 16) == 0;
  if (!scope_.is_main_only && (threads_.size() < kManyThreads || is_full_search)) {
    ThreadLog::each_thread([this, own = static_cast<uint32_t>(thread_id())](uint32_t thread) {
      if (thread != own) find(thread).calls_us = true;
    });
  }
  PythonThreads* const python = reader_.python_threads(Python::existing());
  if (!python || !(python->refresh() || is_full_search)) return;
  const std::vector<PythonThreads::Thread> listed = python->list();
  for (const PythonThreads::Thread& each : listed) {
    if (scope_.is_main_only && each.id != process_) continue;
    Thread& thread = find(each.id);
    thread.is_stale |= thread.python.state != each.state;
    thread.python = each;
  }
  // Threads may come and go faster than they get turns.
  std::erase_if(threads_, [&](const auto& each) {
    return !each.second.is_in_log && !each.second.calls_us &&
           !std::ranges::binary_search(listed, each.first, {}, &PythonThreads::Thread::id);
  });
}

void HostSampler::sample(uint64_t time, uint64_t due) {
  time_ = time;
  const std::optional<uint64_t> queued = own_queue_ ? own_queue_->take_wait() : std::nullopt;
  const uint64_t late = time_ - std::min(due, time_);
  look_ = {};
  if (late >= kLate)
    look_ = {.late = late / SamplesRecord::kDelayUnit, .queued_plus_one = queued ? *queued + 1 : 0};
  find_threads();
  ++samples_;
  helpers_.clear();
  for (auto& [id, thread] : threads_) {
    const bool is_idle = samples_ - thread.last_ran >= kLongIdle && !thread.is_stale;
    const uint64_t stride =
        thread.calls_us ? threads_.size() / kManyThreads + 1 : std::min<uint64_t>(threads_.size(), kLongIdle);
    if (is_idle && (samples_ + id) % stride != 0) continue;
    if (is_idle || thread.calls_us) {
      look_if_it_moved(id, thread);
    } else {
      helpers_.emplace_back(thread.last_turn, id);
    }
  }
  take_turns();
  std::erase_if(threads_, [](const auto& each) { return each.second.has_ended; });
  if (!changes_.empty() || late >= kVeryLate) {
    write_changes();
  } else {
    quiet_until_ = time_;
    if (++quiet_looks_ == kLongIdle) write_quiet_looks();  // so that a kill loses few
  }
}

// The busy threads that never call the GPU share one look, so that a sample costs the same however many they
// are.
void HostSampler::take_turns() {
  const size_t asked = std::min(helpers_.size(), kMostHelpersAsked);
  std::ranges::partial_sort(helpers_, helpers_.begin() + static_cast<ptrdiff_t>(asked));
  for (const auto& [last_turn, id] : std::span(helpers_).first(asked)) {
    Thread& thread = threads_.at(id);
    thread.last_turn = samples_;
    if (look_if_it_moved(id, thread)) return;
  }
}

// A coarse clock misses a short run, such as the one from one sleep to the next. So with that, the threads
// that call the GPU are read each time, and a sleeping helper now and then.
bool HostSampler::look_if_it_moved(uint32_t id, Thread& thread) {
  const ThreadWatch::Progress progress = thread.watch.look(time_);
  thread.has_ended = progress == ThreadWatch::Progress::ended;
  if (thread.has_ended) {
    if (thread.is_open) add_change(id, thread, SamplesRecord::kGone);
    return false;
  }
  const bool has_run = progress == ThreadWatch::Progress::some || thread.is_stale;
  const bool is_doubted =
      progress == ThreadWatch::Progress::unknown &&
      (thread.calls_us || thread.state != ThreadState::blocked || samples_ - thread.last_ran >= kLongIdle);
  if (has_run || is_doubted) look_at(id, thread, has_run);
  return has_run;
}

void HostSampler::look_at(uint32_t id, Thread& thread, bool has_run) {
  const auto& [state, frames, is_missed] = reader_.read(thread);
  // The best guess for a thread that could not be caught is where it last was in the same state.
  uint32_t& last_stack = state == ThreadState::blocked ? thread.last_asleep : thread.last_running;
  const uint32_t stack = last_stack = is_missed ? last_stack : id_of(frames);
  const bool is_as_before =
      !std::exchange(thread.is_stale, false) && stack == thread.stack && state == thread.state;
  if (is_as_before && !has_run) return;
  thread.last_ran = samples_;
  if (is_as_before) return add_change(id, thread, SamplesRecord::kAsBefore);
  thread.is_in_log = thread.is_open = true;
  thread.stack = stack;
  thread.state = state;
  add_change(id, thread, static_cast<unsigned>(state));
  append_number(changes_, stack);
}

uint32_t HostSampler::id_of(std::span<const Frame> frames) {
  if (frames.empty()) return 0;
  const uint64_t digest = digest_of(frames);
  if (const uint32_t* const known = stacks_.find(digest)) return *known;
  if (stacks_.size() >= kMostKnownStacks) stacks_ = {};
  const auto [id, is_whole] = sink_.define(frames);
  has_cut_stacks_ |= !is_whole;
  return stacks_.set(digest, id);
}

void HostSampler::pause() {
  time_ = now();
  look_ = {};
  for (auto& [id, thread] : threads_) {
    if (std::exchange(thread.is_open, false)) add_change(id, thread, SamplesRecord::kGone);
    thread.is_stale = true;
  }
  if (!changes_.empty()) write_changes();
}

void HostSampler::add_change(uint32_t id, Thread& thread, unsigned code) {
  if (changes_.size() + times_.size() + 4 * log::kMaxVarint > log::kMaxStringPiece) write_changes();
  append_number(changes_, uint64_t{id ^ process_} << SamplesRecord::kCodeBits | code);
  const ThreadWatch::Times times = thread.watch.take_times();
  append_number(times_, times.running);
  append_number(times_, times.queued ? *times.queued + 1 : 0);
}

// A quiet stretch needs only its last sample, which says until when nothing ran.
void HostSampler::write_quiet_looks() {
  if (quiet_looks_ == 0) return;
  sink_.write(quiet_until_, SamplesRecord{.looks = std::exchange(quiet_looks_, 0)});
}

void HostSampler::write_changes() {
  write_quiet_looks();
  look_.changes = changes_;
  look_.times = times_;
  look_.looks = changes_.empty();
  sink_.write(time_, std::exchange(look_, {}));
  changes_.clear();
  times_.clear();
}

}  // namespace clprof::shim::sampler
