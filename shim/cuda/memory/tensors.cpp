#include "cuda/memory/tensors.hpp"

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/diagnostics.hpp"
#include "core/linking/libraries.hpp"
#include "core/linking/patching.hpp"
#include "core/options.hpp"
#include "core/processor/processor.hpp"
#include "cuda/devices.hpp"
#include "stacks/capture.hpp"
#include "torch/symbols.hpp"

namespace clprof::shim::cuda {
namespace {

// The allocator reports under a lock for each device, so these change in the order of its own totals.
struct Totals {
  std::atomic<uint64_t> allocated = 0;  // by what has been logged
  std::atomic<uint64_t> reserved = 0;
  std::atomic<uint16_t> device_in_log = 0;
  std::atomic<bool> has_unseen = false;  // tensors from outside the recording, whose sizes the log lacks
};
constexpr size_t kMostGpus = 128;
CLPROF_PER_PROCESS std::array<Totals, kMostGpus> totals;
constinit std::atomic<bool> follows_tensors = false;

// c10::Device, as it travels in a register.
struct TorchDevice {
  int8_t type;
  int8_t index;
};

using Report = void(void* address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device);
using ReportFailure = void(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device);
constinit std::atomic<void*> pytorchs_report = nullptr, pytorchs_report_of_failure = nullptr;

Site tensor_site(ThreadLog& log, TorchDevice device) {
  std::atomic<uint16_t>& id = totals[device.index].device_in_log;
  if (id.load(std::memory_order_relaxed) == 0)
    guarded([&] { id = device_in_log(log.session(), device.index); });
  static constexpr const char* kCall = "PyTorch's allocator";
  return {.call = kCall,
          .api = log::Api::cuda,
          .kind = Kind::allocation,
          .to_memory = log::Memory::tensor,
          .stack = stacks::capture(log, nullptr, {kCall, false}),
          .device = id.load(std::memory_order_relaxed)};
}

void log_change(void* address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  Totals& known = totals[device.index];
  const uint16_t id = known.device_in_log.load(std::memory_order_relaxed);
  ThreadLog* const log = Session::existing() && (bytes > 0 || id != 0) ? ThreadLog::recording() : nullptr;
  if (!log) return known.has_unseen.store(true, std::memory_order_relaxed);
  if (bytes > 0) {
    const uint32_t site = log->id_of(tensor_site(*log, device));
    log->allocated(now(), site, reinterpret_cast<uintptr_t>(address), bytes);
  } else {
    ThreadLog::released(reinterpret_cast<uintptr_t>(address), true);
  }
  constexpr auto kRelaxed = std::memory_order_relaxed;
  if (known.allocated.load(kRelaxed) + bytes != allocated) known.has_unseen.store(true, kRelaxed);
  known.allocated.store(allocated, kRelaxed);
  if (!known.has_unseen.load(kRelaxed) && known.reserved.load(kRelaxed) == reserved) return;
  known.reserved.store(reserved, kRelaxed);
  log->write(log::TensorTotalsRecord{known.device_in_log.load(kRelaxed), allocated, reserved});
}

void report_change(void* address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  if (device.index >= 0) {
    const KeepErrno keep_errno;
    with_room([&] { log_change(address, bytes, allocated, reserved, device); });
  }
  reinterpret_cast<Report*>(processor::load_after_patch(pytorchs_report))(address, bytes, allocated, reserved,
                                                                          device);
}

void log_failure(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  ThreadLog* const log = ThreadLog::recording();
  if (!log) return;
  Site site = tensor_site(*log, device);
  site.shape.bytes = bytes;
  const HostCall call(log, site);
  log->write(log::TensorTotalsRecord{site.device, allocated, totals[device.index].reserved = reserved});
  call.returned(CUDA_ERROR_OUT_OF_MEMORY);
}

void report_failure(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  if (device.index >= 0) {
    const KeepErrno keep_errno;
    with_room([&] { log_failure(bytes, allocated, reserved, device); });
  }
  reinterpret_cast<ReportFailure*>(processor::load_after_patch(pytorchs_report_of_failure))(bytes, allocated,
                                                                                            reserved, device);
}

}  // namespace

// The allocator makes these calls whether or not PyTorch's profiler is on. Their names spell out their
// parameters.
void follow_tensors() {
  if (follows_tensors.load(std::memory_order_relaxed) || !options().memory || !torch::is_ready() ||
      follows_tensors.exchange(true))
    return;
  const LibraryPointer allocator = library_named("libc10_cuda");
  if (!allocator) return;
  if (!redirect_import(*allocator, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE",
                       reinterpret_cast<void*>(report_change), pytorchs_report))
    return say(LogLevel::warn,
               "the memory of single tensors is not recorded: this build of PyTorch hides that");
  redirect_import(*allocator, "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE",
                  reinterpret_cast<void*>(report_failure), pytorchs_report_of_failure);
}

}  // namespace clprof::shim::cuda
