#include "sampler/thread_watch.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/basics/clock.hpp"

namespace clprof::shim::sampler {
namespace {

// `stat` has a letter for the state after the thread's name, which is in brackets. Zero if there is none.
char state_in(const char* stat) {
  const char* const name_end = std::strrchr(stat, ')');
  return name_end && name_end[1] == ' ' ? name_end[2] : '\0';
}

}  // namespace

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
// instruction.
ThreadWatch::Sleep ThreadWatch::sleep() {
  if (!state_ && may_open_files_) open_files();
  std::array<char, 192> text{};
  if (!state_ || state_->read(text.data(), text.size() - 1, 0) == 0) return {!has_mostly_run_};
  if (!tells_system_call_) {
    const char state = state_in(text.data());
    return {state != 0 ? state != 'R' : !has_mostly_run_};
  }
  if (text[0] == 'r') return {};
  char* arguments = nullptr;
  const long call = std::strtol(text.data(), &arguments, 10);
  Sleep sleep{true, call, std::strtoul(arguments, nullptr, 16)};
  while (*arguments == ' ') {
    const char* const start = arguments;
    sleep.stack_pointer = std::exchange(sleep.instruction, std::strtoul(start, &arguments, 16));
    if (arguments == start) break;
  }
  return sleep;
}

log::Sleep ThreadWatch::reason_of(const Sleep& sleep) const {
  switch (sleep.call) {
    case -1: return log::Sleep::unknown;
    case SYS_futex: return log::Sleep::on_lock;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev: {
      // Only a wait for a disk cannot be interrupted.
      std::array<char, 64> text{};
      ProcFile(file_of_thread(thread_, "stat")).read(text.data(), text.size() - 1, 0);
      return state_in(text.data()) == 'S' ? log::Sleep::on_process : log::Sleep::by_itself;
    }
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:  // Python before 3.11 sleeps in one with no descriptors
#ifdef SYS_poll
    case SYS_poll:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_epoll_pwait:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_accept:
    case SYS_accept4: return sleep.argument != 0 ? log::Sleep::on_process : log::Sleep::by_itself;
    default: return log::Sleep::by_itself;
  }
}

ThreadWatch::Times ThreadWatch::take_times() {
  const uint64_t total = processor_time_ / log::SamplesRecord::kTimeUnit;
  return {total - std::min(std::exchange(taken_time_, total), total),
          queue_ ? queue_->take_wait() : std::nullopt};
}

}  // namespace clprof::shim::sampler
