// Logs the device's own account of each command, from CUPTI's activity records.
#pragma once

#include <atomic>

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda {

constinit inline std::atomic<uint64_t> commands_logged = 0;

// CONCURRENT_KERNEL, since plain KERNEL makes the device run one at a time.
inline constexpr std::array kRecordedKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

// `is_forced`: someone has asked for unfinished records too, so zero times do not mean a fault.
void log_records(const Cupti& cupti, uint8_t* buffer, size_t size, bool is_forced);
// Reports the records that CUPTI has had no room for: the first at once, and the rest at the end.
void log_dropped_records(const Cupti& cupti, bool is_last_time);

// Calls `visit(record, size)`. Only CUPTI knows how long each is.
void each_record(const Cupti& cupti, uint8_t* buffer, size_t size, auto&& visit) {
  CUpti_Activity* record = nullptr;
  bool has_record = size != 0 && cupti.cuptiActivityGetNextRecord(buffer, size, &record) == CUPTI_SUCCESS;
  while (has_record) {
    CUpti_Activity* const current = record;
    has_record = cupti.cuptiActivityGetNextRecord(buffer, size, &record) == CUPTI_SUCCESS;
    const uint8_t* const end = has_record ? reinterpret_cast<uint8_t*>(record) : buffer + size;
    visit(*current, static_cast<size_t>(end - reinterpret_cast<uint8_t*>(current)));
  }
}

}  // namespace clprof::shim::cuda
