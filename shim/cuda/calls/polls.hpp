// Logs the polls that find their work finished. A thread's later polls of the same work add nothing.
#pragma once

#include <array>
#include <atomic>

#include "core/basics/hashing.hpp"
#include "core/thread/thread_log.hpp"

namespace clprof::shim::cuda {

// The correlation id of the call that last gave an event or a queue new work. Those that share a place can
// cause a record too many, but never lose one.
inline std::atomic<uint32_t>& latest_work_of(uint64_t event_or_queue) {
  constexpr unsigned kBits = 12;
  static constinit std::array<std::atomic<uint32_t>, 1 << kBits> all{};
  return all[event_or_queue * kHashMultiplier >> (64 - kBits)];
}

inline void note_new_work(uint64_t event_or_queue, uint32_t correlation) {
  latest_work_of(event_or_queue).store(correlation, std::memory_order_relaxed);
}

// With an event, or else with a queue.
void log_successful_poll(ThreadLog& log, uint64_t event, uint32_t queue);

}  // namespace clprof::shim::cuda
