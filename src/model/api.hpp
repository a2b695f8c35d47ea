// How the APIs differ. Code that is not about reading one API asks this table.
#pragma once

#include <array>
#include <string_view>

#include "log/records.hpp"

namespace clprof::model {

using log::Api;

struct ApiTraits {
  // Its own words.
  std::string_view word;  // in columns and file names
  std::string_view title = "CUDA";
  std::string_view queue = "queue";
  std::string_view work_group = "work-group";
  std::string_view work_item = "work-item";

  bool names_tell_tensor_use = false;
  bool has_warps = false;                     // on every device
  bool device_copies_block = true;            // a synchronous copy between devices' memories holds the host
  bool can_be_sampled = false;                // timing a command has a cost, which sampling spares
  bool is_known_to_nvvp = true;               // so its contexts and streams need only their numbers there
  bool had_own_legacy_names = false;          // for the columns of a COMPUTE_PROFILE log
  bool legacy_copies_were_all_async = false;  // whatever the call
  std::string_view legacy_prefix = "CUDA";
};

// The last row is for an API of a later version.
inline constexpr auto kApiTraits = std::to_array<ApiTraits>({
    {.word = "opencl",
     .title = "OpenCL",
     .can_be_sampled = true,
     .is_known_to_nvvp = false,
     .had_own_legacy_names = true,
     .legacy_copies_were_all_async = true,
     .legacy_prefix = "OPENCL"},
    {.word = "cuda",
     .queue = "stream",
     .work_group = "block",
     .work_item = "thread",
     .names_tell_tensor_use = true,
     .has_warps = true,
     .device_copies_block = false},
    {.word = "hip",
     .title = "HIP",
     .queue = "stream",
     .work_group = "block",
     .work_item = "thread",
     .names_tell_tensor_use = true,
     .has_warps = true,
     .device_copies_block = false},
    {},
});

constexpr const ApiTraits& traits(Api api) {
  return static_cast<size_t>(api) < kApiTraits.size() ? kApiTraits[static_cast<size_t>(api)]
                                                      : kApiTraits.back();
}

inline constexpr int32_t kObjectAllocationFailure = -4, kInvalidBufferSize = -61, kCudaOutOfMemory = 2;

// Empty unless the error means that the memory is not to be had.
constexpr std::string_view memory_error_name(Api api, int32_t error) {
  if (api != Api::opencl) return error == kCudaOutOfMemory ? "out of memory" : "";
  switch (error) {
    case kObjectAllocationFailure: return "CL_MEM_OBJECT_ALLOCATION_FAILURE";
    case -5: return "CL_OUT_OF_RESOURCES";
    case -6: return "CL_OUT_OF_HOST_MEMORY";
    case -40: return "CL_INVALID_IMAGE_SIZE";
    case kInvalidBufferSize: return "CL_INVALID_BUFFER_SIZE";
    default: return "";
  }
}

// A sentence that names an API's own functions. HIP's are CUDA's under another prefix.
struct ByApi {
  std::string_view opencl, cuda;

  std::string_view of(Api api) const { return api == Api::opencl ? opencl : cuda; }
};

}  // namespace clprof::model
