// The old profiler's options and columns that had another name under OpenCL.
#pragma once

#include <array>
#include <string>

namespace clprof::settings {

struct LegacyName {
  std::string_view cuda;
  std::string_view opencl;
};
inline constexpr std::array<LegacyName, 4> kLegacyNames{{{"gridsize", "ndrangesize"},
                                                         {"threadblocksize", "workgroupsize"},
                                                         {"stasmemperblock", "stapmemperworkgroup"},
                                                         {"regperthread", "regperworkitem"}}};

// An ending is kept, as in "ndrangesize3d".
inline std::string with_cuda_name(std::string name) {
  for (const auto& [cuda, opencl] : kLegacyNames) {
    if (name.starts_with(opencl)) name.replace(0, opencl.size(), cuda);
  }
  return name;
}

}  // namespace clprof::settings
