// The route through the loader's layer interface, which sees calls that bypass our symbols.
#include <algorithm>
#include <cstring>

#include "core/linking/libraries.hpp"
#include "core/process/process.hpp"
#include "opencl/routes/routes.hpp"

namespace clprof::shim::opencl {
namespace {

constexpr cl_uint kLayerApiVersionQuery = 0x4240;
constexpr cl_uint kLayerNameQuery = 0x4241;
constexpr cl_uint kLayerApiVersion = 100;
constexpr cl_uint kEntries = sizeof(cl_icd_dispatch) / sizeof(void*);

}  // namespace

// Ours goes last: ocl-icd cuts the variable at the first colon, in place, and children inherit what is left.
void announce_layer() {
  const std::string path = own_path();
  const std::string layers(environment("OPENCL_LAYERS"));
  if (path.empty() || (":" + layers + ":").find(":" + path + ":") != std::string::npos) return;
  set_environment("OPENCL_LAYERS", layers.empty() ? path : layers + ":" + path);
}

#pragma GCC visibility push(default)

extern "C" cl_int clGetLayerInfo(cl_uint what, size_t capacity, void* out, size_t* size_out) {
  switch (what) {
    case kLayerApiVersionQuery:
      return answer(&kLayerApiVersion, sizeof kLayerApiVersion, capacity, out, size_out);
    case kLayerNameQuery: return answer("clprof", sizeof "clprof", capacity, out, size_out);
    default: return CL_INVALID_VALUE;
  }
}

extern "C" cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                              const cl_icd_dispatch** layer_out) {
  if (!target || !entries_out || !layer_out) return CL_INVALID_VALUE;
  entries = std::min(entries, kEntries);
  cl_icd_dispatch next{};
  std::memcpy(&next, target, entries * sizeof(void*));
  pin_library(reinterpret_cast<void*>(next.clReleaseEvent));
  pin_library(__builtin_return_address(0));
  apply_pins();  // the loader has only just opened us, and its caller's dlclose may not reach us
  const cl_icd_dispatch* const wrappers = wrap_loader(next, Driver::Position::in_loader);
  if (!wrappers) return CL_OUT_OF_HOST_MEMORY;
  *layer_out = wrappers;
  *entries_out = entries;
  return CL_SUCCESS;
}

// The current Khronos loader skips a layer that lacks this form.
extern "C" cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target,
                                            cl_uint* entries_out, const cl_icd_dispatch** layer_out,
                                            const cl_properties*) {
  return clInitLayer(entries, target, entries_out, layer_out);
}

#pragma GCC visibility pop

}  // namespace clprof::shim::opencl
