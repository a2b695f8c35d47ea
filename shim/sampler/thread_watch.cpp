#include "sampler/thread_watch.hpp"

#include <array>
#include <cstdlib>
#include <utility>

#include "core/basics/clock.hpp"

namespace clprof::shim::sampler {

ThreadWatch::Progress ThreadWatch::look(uint64_t time) {
  // The number of a thread's clock, as pthread_getcpuclockid makes it.
  const auto clock = static_cast<clockid_t>(~thread_ << 3 | 6);
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return Progress::ended;
  const uint64_t before = std::exchange(processor_time_, used.tv_sec * kSecond + used.tv_nsec);
  const uint64_t elapsed = time - std::exchange(looked_at_, time);
  // A thread that has stopped, but is not known to sleep, is looked at once more.
  const bool was_taken_to_run = std::exchange(has_mostly_run_, processor_time_ - before > elapsed / 4);
  const bool is_guessed = !system_call_ || !system_call_->is_open();
  return processor_time_ != before || (is_guessed && was_taken_to_run) ? Progress::some : Progress::none;
}

// The file says "running", or gives the number of the system call and its arguments.
ThreadWatch::Sleep ThreadWatch::sleep() {
  if (!system_call_ && may_open_files_)
    system_call_.emplace("/proc/self/task/" + std::to_string(thread_) + "/syscall");
  std::array<char, 64> text{};
  if (!system_call_ || system_call_->read(text.data(), text.size() - 1, 0) == 0) return {!has_mostly_run_};
  if (text[0] == 'r') return {};
  char* arguments = nullptr;
  const bool is_futex = std::strtol(text.data(), &arguments, 10) == SYS_futex;
  return {true, is_futex ? std::strtoul(arguments, nullptr, 16) : 0};
}

}  // namespace clprof::shim::sampler
