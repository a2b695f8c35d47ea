// The CUPTI records that we read. Later releases only add fields at the end, so each is read as the oldest
// struct that has all we need. A test compiles this file against the headers of CUPTI 11.8, 12 and 13.
#pragma once

#include <array>
#include <cstddef>

#pragma GCC visibility push(default)
#include <cupti_activity.h>
#pragma GCC visibility pop

namespace clprof::shim::cuda {

using KernelRecord = CUpti_ActivityKernel5;
using CopyRecord = CUpti_ActivityMemcpy4;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP3;
using FillRecord = CUpti_ActivityMemset3;

template <class Kernel>
constexpr bool kIsKernelLayout = offsetof(Kernel, registersPerThread) == 6 && offsetof(Kernel, start) == 16 &&
                                 offsetof(Kernel, end) == 24 && offsetof(Kernel, completed) == 32 &&
                                 offsetof(Kernel, deviceId) == 40 && offsetof(Kernel, contextId) == 44 &&
                                 offsetof(Kernel, streamId) == 48 && offsetof(Kernel, gridX) == 52 &&
                                 offsetof(Kernel, blockX) == 64 &&
                                 offsetof(Kernel, staticSharedMemory) == 76 &&
                                 offsetof(Kernel, dynamicSharedMemory) == 80 &&
                                 offsetof(Kernel, correlationId) == 92 && offsetof(Kernel, name) == 104 &&
                                 offsetof(Kernel, queued) == 120 && offsetof(Kernel, submitted) == 128 &&
                                 offsetof(Kernel, graphNodeId) == 144 && offsetof(Kernel, graphId) == 156;

template <class Transfer>
constexpr bool kIsTransferLayout = offsetof(Transfer, bytes) == 8 && offsetof(Transfer, start) == 16 &&
                                   offsetof(Transfer, end) == 24 && offsetof(Transfer, deviceId) == 32 &&
                                   offsetof(Transfer, contextId) == 36 && offsetof(Transfer, streamId) == 40;

template <class Copy>
constexpr bool kIsCopyLayout = kIsTransferLayout<Copy>&& offsetof(Copy, copyKind) == 4 &&
                               offsetof(Copy, srcKind) == 5 && offsetof(Copy, dstKind) == 6 &&
                               offsetof(Copy, correlationId) == 44 && offsetof(Copy, graphNodeId) == 64 &&
                               offsetof(Copy, graphId) == 72;

template <class Copy>
constexpr bool kIsPeerCopyLayout = kIsTransferLayout<Copy>&& offsetof(Copy, correlationId) == 60 &&
                                   offsetof(Copy, graphNodeId) == 72 && offsetof(Copy, graphId) == 80;

template <class Fill>
constexpr bool kIsFillLayout = kIsTransferLayout<Fill>&& offsetof(Fill, correlationId) == 44 &&
                               offsetof(Fill, memoryKind) == 50 && offsetof(Fill, graphNodeId) == 64 &&
                               offsetof(Fill, graphId) == 72;

static_assert(kIsKernelLayout<KernelRecord> && kIsCopyLayout<CopyRecord> &&
              kIsPeerCopyLayout<PeerCopyRecord> && kIsFillLayout<FillRecord>);
// What each release really writes.
static_assert(kIsKernelLayout<CUpti_ActivityKernel8> && kIsCopyLayout<CUpti_ActivityMemcpy5> &&
              kIsPeerCopyLayout<CUpti_ActivityMemcpyPtoP4> && kIsFillLayout<CUpti_ActivityMemset4>);
#if CUDA_VERSION >= 12000
static_assert(kIsKernelLayout<CUpti_ActivityKernel9>);
#endif
#if CUDA_VERSION >= 12080
static_assert(kIsCopyLayout<CUpti_ActivityMemcpy6>);
#endif
#if CUDA_VERSION >= 13000
static_assert(kIsKernelLayout<CUpti_ActivityKernel10>);
#endif

static_assert(offsetof(CUpti_CallbackData, functionParams) == 16 &&
              offsetof(CUpti_CallbackData, symbolName) == 32 &&
              offsetof(CUpti_CallbackData, contextUid) == 48 &&
              offsetof(CUpti_CallbackData, correlationId) == 64);

// CUPTI's notice of an error after which it finalizes itself. The headers of 11.8 lack it.
inline constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
inline constexpr CUpti_CallbackId kFatalError = 1;
struct StateNotice {
  CUptiResult result;
  const char* message;
};
#if CUDA_VERSION >= 12090
static_assert(kStateDomain == CUPTI_CB_DOMAIN_STATE && kFatalError == CUPTI_CBID_STATE_FATAL_ERROR &&
              offsetof(StateNotice, message) == offsetof(CUpti_StateData, notification.message));
#endif

template <class Field>
Field& field_at(CUpti_Activity& record, size_t offset) {
  return *reinterpret_cast<Field*>(reinterpret_cast<uint8_t*>(&record) + offset);
}

// For the kinds that we read.
constexpr size_t correlation_offset(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: return offsetof(CopyRecord, correlationId);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return offsetof(PeerCopyRecord, correlationId);
    case CUPTI_ACTIVITY_KIND_MEMSET: return offsetof(FillRecord, correlationId);
    default: return offsetof(KernelRecord, correlationId);
  }
}

// Where a record of each kind holds times, which another client must get on its own clock. Zero ends the
// list.
constexpr std::array<size_t, 5> time_offsets(CUpti_ActivityKind kind) {
  const auto span = []<class Record>(const Record*) {
    return std::array<size_t, 5>{offsetof(Record, start), offsetof(Record, end)};
  };
#define CLPROF_SPAN(Record) span(static_cast<const Record*>(nullptr))
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return {offsetof(KernelRecord, start), offsetof(KernelRecord, end), offsetof(KernelRecord, completed),
              offsetof(KernelRecord, queued), offsetof(KernelRecord, submitted)};
    case CUPTI_ACTIVITY_KIND_MEMCPY:
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
    case CUPTI_ACTIVITY_KIND_MEMSET: return CLPROF_SPAN(CopyRecord);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API: return CLPROF_SPAN(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_OVERHEAD: return CLPROF_SPAN(CUpti_ActivityOverhead);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: return CLPROF_SPAN(CUpti_ActivitySynchronization);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return CLPROF_SPAN(CUpti_ActivityUnifiedMemoryCounter2);
    case CUPTI_ACTIVITY_KIND_MEMORY: return CLPROF_SPAN(CUpti_ActivityMemory);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE: return CLPROF_SPAN(CUpti_ActivityGraphTrace);
    case CUPTI_ACTIVITY_KIND_JIT: return CLPROF_SPAN(CUpti_ActivityJit);
    case CUPTI_ACTIVITY_KIND_MARKER: return {offsetof(CUpti_ActivityMarker2, timestamp)};
    case CUPTI_ACTIVITY_KIND_MEMORY2: return {offsetof(CUpti_ActivityMemory3, timestamp)};
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL: return {offsetof(CUpti_ActivityMemoryPool2, timestamp)};
    case CUPTI_ACTIVITY_KIND_ENVIRONMENT: return {offsetof(CUpti_ActivityEnvironment, timestamp)};
    default: return {};
  }
#undef CLPROF_SPAN
}

}  // namespace clprof::shim::cuda
