// How the APIs differ. Code that is not about reading one API asks this table.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "log/records.hpp"

namespace clprof::model {

using log::Api;

// All that advice names of CUDA.
inline constexpr auto kCudaWords =
    std::to_array<std::string_view>({"cudaMallocHost", "cudaMemcpyAsync", "cudaMallocAsync", "a CUDA graph"});

struct ApiTraits {
  // Its own words.
  std::string_view word;  // in columns and file names
  std::string_view title = "CUDA";
  std::string_view queue = "queue";
  std::string_view work_group = "work-group";
  std::string_view work_item = "work-item";
  std::string_view activity = "CUDA";  // that torch.profiler must be given to record it
  // What it has in place of each of `kCudaWords`. Empty if it has the same.
  std::array<std::string_view, kCudaWords.size()> in_place_of_cuda{};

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
     .in_place_of_cuda = {"hipHostMalloc", "hipMemcpyAsync", "hipMallocAsync", "a HIP graph"},
     .names_tell_tensor_use = true,
     .has_warps = true,
     .device_copies_block = false,
     .is_known_to_nvvp = false},
    {.word = "ascendcl",
     .title = "AscendCL",
     .queue = "stream",
     .work_group = "block",
     .activity = "NPU",
     .in_place_of_cuda = {"aclrtMallocHost", "aclrtMemcpyAsync", "a caching allocator", "an ACL graph"},
     .device_copies_block = false,
     .is_known_to_nvvp = false},
    {.word = "sycl",
     .title = "SYCL",
     .activity = "XPU",
     .in_place_of_cuda = {"sycl::malloc_host", "sycl::queue::memcpy", "a caching allocator", "a SYCL graph"},
     .device_copies_block = false,
     .is_known_to_nvvp = false},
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

// A sentence that names an API's own functions. The other APIs get CUDA's, with their own words in it.
struct ByApi {
  std::string_view opencl, cuda;

  std::string of(Api api) const {
    std::string text(api == Api::opencl ? opencl : cuda);
    for (size_t word = 0; word < kCudaWords.size(); ++word) {
      const std::string_view own = traits(api).in_place_of_cuda[word];
      if (const size_t at = text.find(kCudaWords[word]); at != text.npos && !own.empty())
        text.replace(at, kCudaWords[word].size(), own);
    }
    return text;
  }
};

}  // namespace clprof::model
