#include "cuda/activity.hpp"

#include <algorithm>

#include "core/thread/thread_log.hpp"
#include "cuda/calls/calls.hpp"
#include "cuda/calls/correlation.hpp"
#include "cuda/calls/graphs.hpp"
#include "cuda/devices.hpp"

namespace clprof::shim::cuda {
namespace {

Kind copy_kind(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return Kind::copy_h2d;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return Kind::copy_d2h;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return Kind::copy_h2h;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return Kind::copy_p2p;
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN: return Kind::other;
    default: return Kind::copy_d2d;
  }
}

log::Memory memory_kind(unsigned kind) {
  if (kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC) return log::Memory::device;
  if (kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC) return log::Memory::managed;
  return kind <= CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ? static_cast<log::Memory>(kind) : log::Memory::unknown;
}

Site describe(const KernelRecord& kernel, ThreadLog& log) {
  const auto size = [](int32_t value) { return static_cast<uint32_t>(value); };
  const auto items = [&](int32_t grid, int32_t block) { return uint64_t{size(grid)} * size(block); };
  return {.name = log.name(kernel.name),
          .static_shared = size(kernel.staticSharedMemory),
          .registers = kernel.registersPerThread,
          .kind = Kind::kernel,
          .shape = {.global = {items(kernel.gridX, kernel.blockX), items(kernel.gridY, kernel.blockY),
                               items(kernel.gridZ, kernel.blockZ)},
                    .block = {size(kernel.blockX), size(kernel.blockY), size(kernel.blockZ)},
                    .dynamic_shared = size(kernel.dynamicSharedMemory)}};
}

Site describe(const FillRecord& fill, ThreadLog&) {
  return {.kind = Kind::fill, .to_memory = memory_kind(fill.memoryKind), .shape = {.bytes = fill.bytes}};
}

template <class Copy>
Site describe(const Copy& copy, ThreadLog&) {
  return {.kind = copy_kind(copy.copyKind),
          .from_memory = memory_kind(copy.srcKind),
          .to_memory = memory_kind(copy.dstKind),
          .shape = {.bytes = copy.bytes}};
}

bool is_wanted(uint32_t correlation, uint64_t start) {
  if (skipped_calls.contains(correlation)) return false;
  if (!window::is_limited() || has_seen_launches()) return true;
  return window::opened_at() != 0 && start >= window::opened_at() &&
         (window::is_open() || start < window::closed_at());
}

bool is_of_nccl(std::string_view symbol) {
  return std::ranges::any_of(std::array{"ncclDevKernel", "ncclKernel", "ncclSym"},
                             [&](const char* part) { return symbol.find(part) != symbol.npos; });
}

class RecordLogger {
 public:
  explicit RecordLogger(bool is_forced) : is_forced_(is_forced) {}
  ~RecordLogger() { commands_logged += count_; }

  template <class Record>
  void add(const CUpti_Activity& bytes) {
    const auto& record = reinterpret_cast<const Record&>(bytes);
    if (!open_log() || !is_wanted(record.correlationId, record.start)) return;
    ++count_;
    Site site = describe(record, *log_);
    site.api = log::Api::cuda;
    site.queue = queue_in_log(log_->session(), record.deviceId, record.contextId, record.streamId);
    site.graph = record.graphId;
    if (record.graphNodeId != 0) add_capture(record, site);
    if (is_forced_ && record.end == 0) site.flags = log::site_flag::kCutShort;
    log_->complete(call_id(record.correlationId), site, {.start = record.start, .end = record.end});
  }

 private:
  template <class Record>
  void add_capture(const Record& record, Site& site) {
    auto [stack, transfer] = replay_node(record.graphNodeId);
    site.stack = stack;
    if constexpr (std::is_same_v<Record, KernelRecord>) {
      // With one rank, NCCL has no kernel of its own, and the next one was taken for it.
      if (!transfer || transfer->bytes == 0 || !record.name || !is_of_nccl(record.name)) return;
      site.shape.bytes = transfer->bytes;
      transfer->call = call_id(record.correlationId);
      log_->write(*transfer);
    }
  }

  // Not before the first command: a program that only asks whether there is a GPU gets no log.
  bool open_log() {
    if (!log_ && (log_ = ThreadLog::current())) log_->advance_time();
    return log_;
  }

  bool is_forced_;
  uint64_t count_ = 0;
  ThreadLog* log_ = nullptr;
};

}  // namespace

void log_records(const Cupti& cupti, uint8_t* buffer, size_t size, bool is_forced) {
  RecordLogger logger(is_forced);
  each_record(cupti, buffer, size, [&](const CUpti_Activity& record, size_t) {
    switch (record.kind) {
      case CUPTI_ACTIVITY_KIND_KERNEL:
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return logger.add<KernelRecord>(record);
      case CUPTI_ACTIVITY_KIND_MEMCPY: return logger.add<CopyRecord>(record);
      case CUPTI_ACTIVITY_KIND_MEMCPY2: return logger.add<PeerCopyRecord>(record);
      case CUPTI_ACTIVITY_KIND_MEMSET: return logger.add<FillRecord>(record);
      default: return;
    }
  });
}

// Not as dropped commands: their calls are in the log, and would be counted twice.
void log_dropped_records(const Cupti& cupti, bool is_last_time) {
  static constinit std::atomic<size_t> unreported = 0;
  static constinit std::atomic<bool> has_reported = false;
  size_t dropped = 0;
  if (cupti.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) == CUPTI_SUCCESS) unreported += dropped;
  Session* const session = unreported != 0 && (!has_reported || is_last_time) ? Session::get() : nullptr;
  if (!session) return;
  session->report_loss("CUPTI had no room for " + std::to_string(unreported.exchange(0)) +
                       (has_reported.exchange(true) ? " more" : "") +
                       " records: their launches have no times, and a graph may lack commands");
}

}  // namespace clprof::shim::cuda
