// CUPTI has room for one subscriber, one pair of buffer callbacks and one clock. The hub holds them, on
// behalf of two clients: our recorder, and the program's own profiler, the guest. Either may come first.
//
// CUPTI is never called under a lock that its callbacks take.
#pragma once

#include <algorithm>
#include <atomic>

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda::hub {

// Chooses the copy of CUPTI. False if the hub is already on another.
bool bind(const Cupti& cupti);
// Null until bound.
const Cupti* bound();
// Undoes a `bind` that came to nothing.
void unbind_if_unused();

// These do their work once, and succeed from then on.
CUptiResult subscribe(CUpti_SubscriberHandle* handle);
CUptiResult register_buffers();
// Must precede the enabling of any kind, and never be repeated: that would zero the times of earlier records.
void register_clock();
bool uses_host_clock();

CUptiResult flush(uint32_t flags);

// What the recorder needs, which the guest may not turn off.
bool is_recording();
void set_recording(bool recording);
void set_recorder_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool wanted);
bool recorder_wants(CUpti_CallbackDomain domain, CUpti_CallbackId id);
CUptiResult set_recorder_kind(CUpti_ActivityKind kind, bool wanted);
bool recorder_wants(CUpti_ActivityKind kind);

// For the guest's cuptiUnsubscribe and cuptiFinalize, when the recorder is not there.
CUptiResult unsubscribe();
CUptiResult finalize();
// Undoes all that the hub has done to CUPTI, and unbinds it. The recorder must have left.
void release();

// The child must leave alone a CUPTI that its parent was recording with.
void after_fork();

// A set of callbacks that any thread may read while another changes it.
class CallbackSet {
 public:
  static constexpr uint32_t kDomains = 16, kIds = 2048;

  bool contains(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return is_valid(domain, id) && bits_[domain][id / 64].load(std::memory_order_acquire) >> id % 64 & 1;
  }
  void set(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool present) {
    if (!is_valid(domain, id)) return;
    const uint64_t bit = uint64_t{1} << id % 64;
    present ? bits_[domain][id / 64].fetch_or(bit) : bits_[domain][id / 64].fetch_and(~bit);
  }
  void clear() {
    for (auto& domain : bits_) std::ranges::fill(domain, 0);
  }

 private:
  static bool is_valid(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return static_cast<uint32_t>(domain) < kDomains && id < kIds;
  }
  std::atomic<uint64_t> bits_[kDomains][kIds / 64]{};
};

}  // namespace clprof::shim::cuda::hub
