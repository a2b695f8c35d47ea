#include "sampler/thread_watch.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/basics/clock.hpp"
#include "log/records.hpp"

namespace clprof::shim::sampler {

std::optional<uint64_t> ThreadWatch::processor_time() const {
  // The number of a thread's clock, as pthread_getcpuclockid makes it.
  const auto clock = static_cast<clockid_t>(~thread_ << 3 | 6);
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return std::nullopt;
  return used.tv_sec * kSecond + used.tv_nsec;
}

bool ThreadWatch::is_on_processor() const {
  const std::optional<uint64_t> before = processor_time();
  return processor_time() != before;
}

// gVisor is the kernel that has no file of the system call, and its threads' clocks move in ticks of 10 ms.
ThreadWatch::Progress ThreadWatch::look(uint64_t time) {
  const std::optional<uint64_t> used = processor_time();
  if (!used) return Progress::ended;
  const uint64_t before = std::exchange(processor_time_, *used);
  const uint64_t elapsed = time - std::exchange(looked_at_, time);
  has_mostly_run_ = processor_time_ - before > elapsed / 4;
  return processor_time_ != before ? Progress::some : tells_system_call_ ? Progress::none : Progress::unknown;
}

void ThreadWatch::open_files() {
  tells_system_call_ = state_.emplace(file_of_thread(thread_, "syscall")).is_open();
  if (!tells_system_call_) state_.emplace(file_of_thread(thread_, "stat"));
  queue_.emplace(file_of_thread(thread_, "schedstat"), log::SamplesRecord::kTimeUnit);
}

// `syscall` says "running", or gives the number of the system call, its arguments, the stack pointer and the
// instruction. `stat` has a letter for the state after the thread's name, which is in brackets.
ThreadWatch::Sleep ThreadWatch::sleep() {
  if (!state_ && may_open_files_) open_files();
  std::array<char, 192> text{};
  if (!state_ || state_->read(text.data(), text.size() - 1, 0) == 0) return {!has_mostly_run_};
  if (!tells_system_call_) {
    const char* const name_end = std::strrchr(text.data(), ')');
    return {name_end ? std::strncmp(name_end, ") R", 3) != 0 : !has_mostly_run_};
  }
  if (text[0] == 'r') return {};
  char* arguments = nullptr;
  const bool is_futex = std::strtol(text.data(), &arguments, 10) == SYS_futex;
  Sleep sleep{true, is_futex ? std::strtoul(arguments, nullptr, 16) : 0};
  while (*arguments == ' ') {
    const char* const start = arguments;
    sleep.stack_pointer = std::exchange(sleep.instruction, std::strtoul(start, &arguments, 16));
    if (arguments == start) break;
  }
  return sleep;
}

ThreadWatch::Times ThreadWatch::take_times() {
  const uint64_t total = processor_time_ / log::SamplesRecord::kTimeUnit;
  return {total - std::min(std::exchange(taken_time_, total), total),
          queue_ ? queue_->take_wait() : std::nullopt};
}

}  // namespace clprof::shim::sampler
