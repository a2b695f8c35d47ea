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

inline Memory memory_named(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"Unknown", "Pageable", "Pinned",
                                                   "Device",  "Array",    "Managed"};
  const auto* const found =
      std::ranges::find_if(kNames, [&](std::string_view each) { return name.starts_with(each); });
  return found != kNames.end() ? static_cast<Memory>(found - kNames.begin()) : Memory::unknown;
}

}  // namespace clprof::input
