// The words that nvprof and torch.profiler have for copies.
#pragma once

#include "input/uses_model.hpp"

namespace clprof::input {

// From a name such as "[CUDA memcpy HtoD]" or "Memset (Device)".
inline Kind kind_of_transfer(std::string_view name) {
  constexpr auto kWords =
      std::to_array<std::pair<std::string_view, Kind>>({{"HtoD", Kind::copy_h2d},
                                                        {"HtoA", Kind::copy_h2d},
                                                        {"HostToDevice", Kind::copy_h2d},
                                                        {"DtoH", Kind::copy_d2h},
                                                        {"AtoH", Kind::copy_d2h},
                                                        {"DeviceToHost", Kind::copy_d2h},
                                                        {"DtoD", Kind::copy_d2d},
                                                        {"DtoA", Kind::copy_d2d},
                                                        {"AtoD", Kind::copy_d2d},
                                                        {"AtoA", Kind::copy_d2d},
                                                        {"DeviceToDevice", Kind::copy_d2d},
                                                        {"HtoH", Kind::copy_h2h},
                                                        {"PtoP", Kind::copy_p2p},
                                                        {"emset", Kind::fill}});
  for (const auto& [word, kind] : kWords) {
    if (name.find(word) != std::string_view::npos) return kind;
  }
  return Kind::other;
}

// Intel's copies are named as "Memcpy M2D (...)". M is malloc's memory, H pinned, D the device's and S
// shared.
inline std::optional<std::pair<Memory, Memory>> ends_of_intel_copy(std::string_view name) {
  constexpr std::string_view kStart = "Memcpy ", kLetters = "MHDS";
  constexpr std::array kMemories{Memory::pageable, Memory::pinned, Memory::device, Memory::managed};
  if (!name.starts_with(kStart) || name.size() < kStart.size() + 3 || name[kStart.size() + 1] != '2')
    return {};
  const size_t from = kLetters.find(name[kStart.size()]), to = kLetters.find(name[kStart.size() + 2]);
  if (from == kLetters.npos || to == kLetters.npos) return {};
  return std::pair(kMemories[from], kMemories[to]);
}

inline Kind kind_of_copy(Memory from, Memory to) {
  const auto is_hosts = [](Memory memory) { return memory == Memory::pageable || memory == Memory::pinned; };
  if (is_hosts(from)) return is_hosts(to) ? Kind::copy_h2h : Kind::copy_h2d;
  return is_hosts(to) ? Kind::copy_d2h : Kind::copy_d2d;
}

inline Memory memory_named(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"Unknown", "Pageable", "Pinned",
                                                   "Device",  "Array",    "Managed"};
  const auto* const found =
      std::ranges::find_if(kNames, [&](std::string_view each) { return name.starts_with(each); });
  return found != kNames.end() ? static_cast<Memory>(found - kNames.begin()) : Memory::unknown;
}

}  // namespace clprof::input
