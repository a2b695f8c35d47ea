// A loader that ignores OPENCL_LAYERS, as NVIDIA's does. It serves the one driver that OCL_ICD_VENDORS names.
#include <dlfcn.h>

#include <cstdlib>

#include "opencl/hook_list.hpp"

namespace {

cl_platform_id only_platform() {
  static cl_platform_id platform = [] {
    const char* const path = std::getenv("OCL_ICD_VENDORS");
    void* const driver = path ? dlopen(path, RTLD_NOW) : nullptr;
    if (!driver) std::abort();
    const auto find =
        reinterpret_cast<void* (*)(const char*)>(dlsym(driver, "clGetExtensionFunctionAddress"));
    cl_platform_id found = nullptr;
    reinterpret_cast<decltype(&clGetPlatformIDs)>(find("clIcdGetPlatformIDsKHR"))(1, &found, nullptr);
    return found;
  }();
  return platform;
}

const cl_icd_dispatch& driver() { return **reinterpret_cast<const cl_icd_dispatch**>(only_platform()); }

}  // namespace

#define X(function, count)                                                      \
  extern "C" CLPROF_RESULT(function) function(CLPROF_PARAMS(function, count)) { \
    return driver().function(CLPROF_ARGS(function, count));                     \
  }
CLPROF_OPENCL_HOOKS(X)
CLPROF_OPENCL_HELPERS(X)
X(clGetPlatformIDs, 3)
X(clCreateProgramWithSource, 5)
#undef X
