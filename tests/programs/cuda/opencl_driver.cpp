// Stands for NVIDIA's OpenCL driver, which starts CUDA's injection: by itself, or by way of libcuda.
#include <dlfcn.h>

#include "cuda_program.hpp"

extern "C" {

void guest_inject(const char*) {
  void* const entry = dlsym(dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection");
  REQUIRE(entry && reinterpret_cast<int (*)()>(entry)() == 1);
}

void guest_start_libcuda(const char*) { CU(cuInit(0)); }

}  // extern "C"
