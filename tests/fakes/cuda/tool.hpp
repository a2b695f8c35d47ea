// Between the stand-in driver and the stand-in CUPTI.
#pragma once

#include <cupti_activity.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "control.hpp"

namespace fake_cuda {

// For what would crash or corrupt a real process. The status is one that no scenario ends with.
[[noreturn]] inline void misuse(const char* what) {
  std::fprintf(stderr, "CUDA was misused: %s\n", what);
  std::_Exit(98);
}

// When something ran, on CLOCK_MONOTONIC.
struct Span {
  static constexpr uint64_t kNever = UINT64_MAX;
  std::atomic<uint64_t> start = kNever, end = kNever;

  bool finished() const { return end <= now(); }
};

struct Record {
  std::vector<uint8_t> bytes;
  std::shared_ptr<Span> span;  // null if the record has no start and end
};

template <class Struct>
std::vector<uint8_t> bytes_of(const Struct& record) {
  std::vector<uint8_t> bytes(sizeof record);
  std::memcpy(bytes.data(), &record, sizeof record);
  return bytes;
}

inline CUpti_ActivityKind kind_of(const uint8_t* record) {
  CUpti_ActivityKind kind;
  std::memcpy(&kind, record, sizeof kind);
  return kind;
}

// The end follows the start. Zero for a kind that has neither.
inline size_t offset_of_start(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return offsetof(CUpti_ActivityKernel9, start);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return offsetof(CUpti_ActivityMemcpy5, start);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return offsetof(CUpti_ActivityMemcpyPtoP4, start);
    case CUPTI_ACTIVITY_KIND_MEMSET: return offsetof(CUpti_ActivityMemset4, start);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME: return offsetof(CUpti_ActivityAPI, start);
    default: return 0;
  }
}

class Tool {
 public:
  virtual bool in_use() = 0;
  virtual void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = 0;
  virtual bool wants(CUpti_ActivityKind kind) = 0;
  virtual void call_begins(uint32_t correlation) = 0;
  virtual void add(Record record) = 0;
  virtual void end_buffer() = 0;
  virtual void drop(size_t count) = 0;
  virtual void fault() = 0;
  virtual void fail_fatally() = 0;

 protected:
  ~Tool() = default;
};

// The driver serves one copy of CUPTI. False while another is in use.
bool attach(Tool* tool);
// Fails the test in the child of a fork, and after the driver has shut down.
void require_driver();
uint32_t stream_id(CUstream stream, bool per_thread);
uint32_t device_id(CUcontext context);
uint32_t context_id(CUcontext context);
// The default streams belong to whichever context is current.
bool belongs_to(CUstream stream, CUcontext context);

}  // namespace fake_cuda
