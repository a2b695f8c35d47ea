#include "cuda/memory/allocations.hpp"

#include <algorithm>
#include <map>

#include "core/basics/per_process.hpp"
#include "cuda/devices.hpp"
#include "cuda/memory/tensors.hpp"

namespace clprof::shim::cuda {
namespace {

// Physical memory lasts until its handle is released and all of its mappings are gone, in either order.
struct Physical {
  uint64_t in_log = 0;  // the driver may use its own handle again before that
  uint32_t retained = 1;

  ~Physical() { ThreadLog::released(in_log); }
};

struct Allocations {
  std::map<uint64_t, std::shared_ptr<Physical>> by_handle;
  std::map<uint64_t, std::pair<uint64_t, std::shared_ptr<Physical>>> by_address;  // with the handle
  uint64_t last_physical = uint64_t{1} << 62;                                     // above any address
  std::map<CUcontext, uint16_t> contexts;                                         // that have memory
};
CLPROF_PER_PROCESS Lazy<Guarded<Allocations>> allocations;

void retain(Allocations& all, uint64_t handle) {
  if (const auto held = all.by_handle.find(handle); held != all.by_handle.end())
    return void(++held->second->retained);
  const auto mapping =
      std::ranges::find(all.by_address, handle, [](const auto& each) { return each.second.first; });
  if (mapping != all.by_address.end()) (all.by_handle[handle] = mapping->second.second)->retained = 1;
}

}  // namespace

// Memory from a pool, and physical memory, is the device's and outlives the context.
void describe_allocation(const Cupti& cupti, const CallInfo& info, const CUpti_CallbackData& call,
                         const CallFacts& facts, Session& session, Site& site) {
  if (info.memory == log::Memory::unknown || !session.records_memory()) return;
  if (!facts.has_stream) follow_tensors();  // as it is about to take its first block
  const bool names_device = facts.location && facts.location->type == CU_MEM_LOCATION_TYPE_DEVICE;
  site.to_memory = facts.location && !names_device ? log::Memory::pinned : info.memory;
  site.device = names_device ? device_in_log(session, facts.location->id) : device_of(session, cupti, call);
  if (facts.has_stream || facts.location || !call.context) return;
  site.context = static_cast<uint16_t>(call.contextUid);
  auto& [mutex, all] = allocations.get();
  const std::lock_guard lock(mutex);
  all.contexts[call.context] = site.context;
}

void before_memory_call(const CallInfo& info, const void* parameters) {
  const MemoryUse use = info.memory_use;
  if (use != MemoryUse::free && use != MemoryUse::release_physical && use != MemoryUse::unmap) return;
  const MemoryFacts facts = info.read_memory(parameters);
  if (use == MemoryUse::free) return facts.handle != 0 ? ThreadLog::released(facts.handle) : void();
  auto& [mutex, all] = allocations.get();
  const std::lock_guard lock(mutex);
  if (use == MemoryUse::unmap) {
    all.by_address.erase(all.by_address.lower_bound(facts.address),
                         all.by_address.lower_bound(std::max(facts.address + facts.bytes, facts.address)));
  } else if (const auto held = all.by_handle.find(facts.handle);
             held != all.by_handle.end() && --held->second->retained == 0) {
    all.by_handle.erase(held);
  }
}

void after_memory_call(const CallInfo& info, const void* parameters, ThreadLog& log, uint32_t site,
                       uint64_t time) {
  const MemoryUse use = info.memory_use;
  if (site == 0 && use != MemoryUse::map && use != MemoryUse::retain_physical) return;
  const MemoryFacts facts = info.read_memory(parameters);
  if (use == MemoryUse::allocate) return log.allocated(time, site, facts.handle, facts.bytes);
  auto& [mutex, all] = allocations.get();
  const std::lock_guard lock(mutex);
  if (use == MemoryUse::create_physical) {
    (all.by_handle[facts.handle] = std::make_shared<Physical>())->in_log = ++all.last_physical;
    log.allocated(time, site, all.last_physical, facts.bytes);
  } else if (use == MemoryUse::retain_physical) {
    retain(all, facts.handle);
  } else if (const auto held = all.by_handle.find(facts.handle); held != all.by_handle.end()) {
    all.by_address[facts.address] = {facts.handle, held->second};
  }
}

void end_memory_of(CUcontext context) {
  auto& [mutex, all] = allocations.get();
  std::unique_lock lock(mutex);
  const auto ended = all.contexts.extract(context);
  lock.unlock();
  ThreadLog* const log = ended ? ThreadLog::current() : nullptr;
  if (!log) return;
  log->advance_time();
  log->write(log::ContextEndRecord{ended.mapped()});
}

}  // namespace clprof::shim::cuda
