#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clprof::analysis {

// Why some of a device's time went by.
enum class Cause : uint8_t {
  kernel,
  transfer,
  launch_latency,
  dependency,
  host,
  build,
  allocation,
  blocking_call,
  communication,
  profiler,
  stopped,
  unknown
};
inline constexpr size_t kCauses = 12;

inline std::string_view to_string(Cause cause) {
  constexpr std::array<std::string_view, kCauses> kWords{
      "kernel",     "transfer",      "launch_latency", "dependency", "host",    "build",
      "allocation", "blocking_call", "communication",  "profiler",   "stopped", "unknown"};
  return kWords[static_cast<size_t>(cause)];
}

// A kernel that only waits for other ranks does not make a device busy.
constexpr bool is_busy(Cause cause) { return cause == Cause::kernel || cause == Cause::transfer; }

}  // namespace clprof::analysis
