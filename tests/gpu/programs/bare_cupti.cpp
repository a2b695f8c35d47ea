// The benchmark's floor: takes CUPTI's kernel records and only counts them. $BARE_CUPTI is the libcupti to
// use.
#include <cupti_activity.h>
#include <dlfcn.h>

#include <atomic>

#include "scenario.hpp"

#define CUPTI(name) reinterpret_cast<decltype(&name)>(dlsym(cupti, #name))

namespace {

void* cupti;
std::atomic<long> records;

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  static const auto next = CUPTI(cuptiActivityGetNextRecord);
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) ++records;
  std::free(buffer);
}

void finish() {
  CHECK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  figure("records", records);
  std::fflush(stdout);
}

}  // namespace

extern "C" int InitializeInjection() {
  const char* const path = std::getenv("BARE_CUPTI");
  cupti = path ? dlopen(path, RTLD_LAZY) : nullptr;
  CHECK(cupti == nullptr);
  CHECK(CUPTI(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer));
  CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  std::atexit(finish);
  return 1;
}
