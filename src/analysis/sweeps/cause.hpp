#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/model.hpp"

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

// For a sentence, as in "60% kernels".
inline std::string_view in_words(Cause cause) {
  constexpr std::array<std::string_view, kCauses> kWords{
      "kernels",    "copies",      "launch latency",       "waits between queues", "host code",
      "builds",     "allocations", "returning from waits", "communication",        "clprof's own work",
      "suspension", "unknown"};
  return kWords[static_cast<size_t>(cause)];
}

// Of the time that a thread spends in a call.
inline Cause cause_of_call(const model::Site& site) {
  switch (site.kind) {
    case model::Kind::build: return Cause::build;
    case model::Kind::allocation: return Cause::allocation;
    case model::Kind::communication: return Cause::communication;
    case model::Kind::profiler: return Cause::profiler;
    default: return Cause::blocking_call;
  }
}

// A kernel that only waits for other ranks does not make a device busy.
constexpr bool is_busy(Cause cause) { return cause == Cause::kernel || cause == Cause::transfer; }

}  // namespace clprof::analysis
