// Our own use of CUPTI, from attaching to exit.
#pragma once

#include <cstdint>
#include <string>

#include "cuda/record_layout.hpp"

namespace clprof::shim::cuda {

enum class Mode : uint8_t {
  waiting,    // CUDA has not started
  attaching,  // on some thread, now
  cupti,
  events,  // there is no CUPTI to be had
  off,     // another tool has it, or it has failed
};
Mode mode();

// Sets CUDA_INJECTION64_PATH, unless another tool has.
void offer_injection();
// Says once that CUDA is not recorded, if that is because of another tool's injection.
void report_foreign_injection();

// `quietly`: CUDA may have been started only by NVIDIA's OpenCL, whose users need not hear of CUPTI.
void attach(bool quietly);
// Leaves CUPTI to a client that we cannot share it with, and reports that the rest is not recorded. `drains`:
// CUPTI is to be finalized, which needs an idle device.
void give_way(const std::string& reason, bool drains);

// From CUPTI's own callback, so it calls nothing of CUPTI's.
void stop_after_fatal_error(const StateNotice& notice);

// Has CUPTI hand over its records, and reports a failure as a loss. Not for a resource callback.
void flush_records(uint32_t flags = 0);
void flush_now_and_then();
void enable_before_window();
void finish_with_cupti(uint64_t deadline);
void catch_up_with_cupti(uint64_t deadline);
void detach_after_fork();

}  // namespace clprof::shim::cuda
