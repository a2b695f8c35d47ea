// Modules and their kernels, which have a name and a made-up duration, and no code.
#include <sstream>

#include "driver.hpp"

using namespace fake_cuda;

struct CUmod_st {};

namespace {

CUmod_st any_module;

CUfunc_st scripted(const std::string& name, CUmodule module) {
  CUfunc_st function{.name = name, .takes_duration = !module, .faults = name == kFaultingKernel};
  const char* const script = std::getenv("FAKE_CUDA_KERNELS");
  std::istringstream rules(script ? script : "");
  for (std::string part, value; std::getline(rules, part, '=') && std::getline(rules, value, ',');) {
    if (name.find(part) == std::string::npos) continue;
    function.takes_duration = value == "argument";
    function.faults = value == "fault";
    if (!function.takes_duration && !function.faults) function.duration = std::stoull(value);
    break;
  }
  return function;
}

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const cuModuleLoadData_params parameters{module, image};
  return traced(CALL(cuModuleLoadData, &parameters), [&] { return answer(module, &any_module); });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  const cuModuleLoad_params parameters{module, path};
  return traced(CALL(cuModuleLoad, &parameters), [&] { return answer(module, &any_module); });
}

CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  static auto& functions = *new std::map<std::pair<CUmodule, std::string>, CUfunc_st>;
  const std::lock_guard lock(driver().mutex);
  const auto [entry, is_new] = functions.try_emplace({module, name});
  if (is_new) entry->second = scripted(name, module);
  return answer(function, &entry->second);
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return function ? answer(name, function->name.c_str()) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetName(const char**, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; }

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (!function) return CUDA_ERROR_INVALID_HANDLE;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return answer(value, kRegisters);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return answer(value, kStaticSharedBytes);
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return answer(value, 1024);
    default: return answer(value, 0);
  }
}

CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return usable(); }
CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache) { return usable(); }

}  // extern "C"
