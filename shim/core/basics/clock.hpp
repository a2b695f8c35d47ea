#pragma once

#include <cstdint>
#include <ctime>

namespace clprof::shim {

inline constexpr uint64_t kMillisecond = 1'000'000;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

inline uint64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

inline timespec as_timespec(uint64_t time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

inline void sleep_for(uint64_t nanoseconds) {
  const timespec time = as_timespec(nanoseconds);
  nanosleep(&time, nullptr);
}

}  // namespace clprof::shim
