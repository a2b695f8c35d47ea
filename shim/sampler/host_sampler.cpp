#include "sampler/host_sampler.hpp"

#include <unistd.h>
#include <algorithm>
#include <utility>

#include "core/basics/thread_id.hpp"
#include "core/options.hpp"
#include "stacks/stack_tree.hpp"

namespace clprof::shim::sampler {
namespace {

using log::SamplesRecord;
using log::ThreadState;

// A thread that has not run for so many samples is asked after less often.
constexpr uint64_t kLongIdle = 100, kManyThreads = 64;
constexpr size_t kMostHelpersAsked = 4;
constexpr size_t kMostKnownStacks = 1 << 15;

}  // namespace

HostSampler::HostSampler(ThreadLog& log, bool may_open_files) : log_(log), may_open_files_(may_open_files) {
  if (may_open_files && !memory_.emplace().is_readable()) memory_.reset();
  find(getpid()).calls_us = true;
}

HostSampler::Thread& HostSampler::find(uint32_t thread) {
  const auto [entry, is_new] = threads_.try_emplace(thread, thread, may_open_files_);
  if (is_new) entry->second.last_ran = entry->second.last_turn = samples_;
  return entry->second;
}

// A driver's own threads are of no interest, so these are the ones that run Python or have called us.
void HostSampler::find_threads() {
  const bool is_full_search = samples_ % (4 * threads_.size() + 16) == 0;
  if (threads_.size() < kManyThreads || is_full_search) {
    ThreadLog::each_thread([this, own = static_cast<uint32_t>(thread_id())](uint32_t thread) {
      if (thread != own) find(thread).calls_us = true;
    });
  }
  if (const Python* const python = Python::existing();
      python && memory_ && !python_ && options().stacks != settings::Stacks::off)
    python_.emplace(*python, *memory_);
  if (!python_ || !(python_->refresh() || is_full_search)) return;
  const std::vector<PythonThreads::Thread> listed = python_->list();
  for (const PythonThreads::Thread& each : listed) {
    Thread& thread = find(each.id);
    thread.is_stale |= thread.python.state != each.state;
    thread.python = each;
  }
  // Threads may come and go faster than they get turns.
  std::erase_if(threads_, [&](const auto& each) {
    return each.second.id == 0 && !each.second.calls_us &&
           !std::ranges::binary_search(listed, each.first, {}, &PythonThreads::Thread::id);
  });
}

void HostSampler::sample() {
  find_threads();
  time_ = now();
  ++samples_;
  helpers_.clear();
  for (auto& [id, thread] : threads_) {
    const bool is_idle = samples_ - thread.last_ran >= kLongIdle && !thread.is_stale;
    const uint64_t stride =
        thread.calls_us ? threads_.size() / kManyThreads + 1 : std::min<uint64_t>(threads_.size(), kLongIdle);
    if (is_idle && (samples_ + id) % stride != 0) continue;
    if (is_idle || thread.calls_us) {
      look_if_it_ran(id, thread);
    } else {
      helpers_.emplace_back(thread.last_turn, id);
    }
  }
  take_turns();
  std::erase_if(threads_, [](const auto& each) { return each.second.has_ended; });
  if (changes_.empty()) unlogged_time_ = time_;
  write_changes();
}

// The busy threads that never call the GPU share one look, so that a sample costs the same however many they
// are.
void HostSampler::take_turns() {
  const size_t asked = std::min(helpers_.size(), kMostHelpersAsked);
  std::ranges::partial_sort(helpers_, helpers_.begin() + static_cast<ptrdiff_t>(asked));
  for (const auto& [last_turn, id] : std::span(helpers_).first(asked)) {
    Thread& thread = threads_.at(id);
    thread.last_turn = samples_;
    if (look_if_it_ran(id, thread)) return;
  }
}

bool HostSampler::look_if_it_ran(uint32_t id, Thread& thread) {
  const ThreadWatch::Progress progress = thread.watch.look(time_);
  thread.has_ended = progress == ThreadWatch::Progress::ended;
  if (thread.has_ended && thread.is_open) add_change(thread, SamplesRecord::kGone);
  if (thread.has_ended || (progress == ThreadWatch::Progress::none && !thread.is_stale)) return false;
  look_at(id, thread);
  return true;
}

void HostSampler::look_at(uint32_t id, Thread& thread) {
  const uint32_t stack = stack_of(thread);
  const ThreadState state = state_of(thread);
  thread.last_ran = samples_;
  const bool is_as_before =
      !std::exchange(thread.is_stale, false) && stack == thread.stack && state == thread.state;
  if (is_as_before) return add_change(thread, SamplesRecord::kAsBefore);
  if (thread.id == 0) log_.session().note(log::SampledThreadRecord{thread.id = ++ids_, id});
  thread.is_open = true;
  thread.stack = stack;
  thread.state = state;
  add_change(thread, static_cast<unsigned>(state));
  add_number(stack);
}

uint32_t HostSampler::stack_of(const Thread& thread) {
  if (thread.python.state == 0) return 0;
  const std::vector<Frame>& frames = python_->stack(thread.python);
  uint64_t digest = 1;
  for (const Frame& frame : frames) {
    digest = mix(mix(digest, reinterpret_cast<uintptr_t>(frame.function)),
                 reinterpret_cast<uintptr_t>(frame.file));
    digest = mix(digest, uint64_t{frame.first_line} << 32 | frame.line);
  }
  if (const uint32_t* const known = stacks_.find(digest)) return *known;
  if (stacks_.size() >= kMostKnownStacks) stacks_ = {};
  return stacks_.set(digest, stacks::define_stack(log_.session(), 0, frames, false));
}

ThreadState HostSampler::state_of(Thread& thread) {
  const ThreadWatch::Sleep sleep = thread.watch.sleep();
  if (thread.python.state == 0) return sleep.is_asleep ? ThreadState::blocked : ThreadState::running;
  if (!sleep.is_asleep)
    return python_->is_collecting_garbage(thread.python) ? ThreadState::collecting_garbage
                                                         : ThreadState::running;
  const auto [from, until] = python_->gil();
  return sleep.futex >= from && sleep.futex < until ? ThreadState::waiting_for_gil : ThreadState::blocked;
}

void HostSampler::pause() {
  time_ = now();
  for (auto& [id, thread] : threads_) {
    if (std::exchange(thread.is_open, false)) add_change(thread, SamplesRecord::kGone);
    thread.is_stale = true;
  }
  write_changes();
}

void HostSampler::add_change(const Thread& thread, unsigned code) {
  if (changes_.size() + 2 * log::kMaxVarint > log::kMaxStringPiece) write_changes();
  add_number(uint64_t{thread.id} << SamplesRecord::kCodeBits | code);
}

void HostSampler::add_number(uint64_t number) {
  std::array<uint8_t, log::kMaxVarint> bytes{};
  changes_.append(bytes.data(), log::put_varint(bytes.data(), number));
}

// A quiet stretch needs only its last sample, which says until when nothing ran.
void HostSampler::write_changes() {
  if (changes_.empty()) return;
  if (unlogged_time_ != 0) {
    log_.advance_time(std::exchange(unlogged_time_, 0));
    log_.write(SamplesRecord{});
  }
  log_.advance_time(time_);
  log_.write(SamplesRecord{changes_});
  changes_.clear();
}

}  // namespace clprof::shim::sampler
