// The buffers that the guest lends for its records, and its clock.
#pragma once

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda::guest::buffers {

// CUPTI's clock, as the hub has set it.
uint64_t cupti_time();
uint64_t guest_time();
// Null for CUPTI's default.
void set_clock(CUpti_TimestampCallbackFunc clock);
// A rate that is measured over one period alone follows a clock that is being slewed.
void restart_clock_rate();

void set_callbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete);
// Borrows a buffer, unless we hold one. torch.profiler does not ask for its records if it has lent none.
void hold_one();
// Copies a record. A buffer that is full goes back.
void add(const CUpti_Activity& record, size_t size);
void return_all();

}  // namespace clprof::shim::cuda::guest::buffers
