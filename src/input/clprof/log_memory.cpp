#include "input/clprof/log_memory.hpp"

namespace clprof::input {

void LogMemory::record(const log::Entry& entry) {
  if (const auto step = entry.as<log::MemoryStepRecord>()) return take_step(*step);
  if (!log::is_of_memory(entry.tag)) return;
  const Time time = definitions_.process().start + definitions_.since_start(entry.start);
  if (order_ == Order::by_time) follow_windows(time);
  if (entry.tag == log::Tag::allocation) return allocate(time, entry);
  if (const auto end = entry.as<log::ContextEndRecord>()) return allocations_.end_context(time, end->context);
  const auto totals = entry.as<log::TensorTotalsRecord>();
  if (!totals) return release(time, entry.id, entry.tag == log::Tag::tensor_release);
  const Device* const device = definitions_.find_device(totals->device);
  if (!device) return;
  if (order_ == Order::by_time) allocations_.set_allocated(time, device, totals->allocated);
  Time& latest = latest_totals_[device];
  if (time >= latest) allocations_.set_reserved(latest = time, device, totals->reserved);
}

void LogMemory::take_step(const log::MemoryStepRecord& step) {
  const Device* const device = definitions_.find_device(step.device);
  if (!device || step.level >= log::kLevels) return;
  constexpr int64_t kMostBytes = int64_t{1} << 56;
  const Process& process = definitions_.process();
  emit_({.process = &process,
         .device = device,
         .site = step.site != 0 ? definitions_.site(step.site).site : nullptr,
         .time = process.start + definitions_.since_start(step.time),
         .bytes = std::clamp(step.bytes, -kMostBytes, kMostBytes),
         .count = step.site != 0 ? static_cast<int32_t>(step.count) : 0,
         .level = static_cast<MemoryLevel>(step.level),
         .cause = MemoryChange::Cause::overwritten});
}

void LogMemory::allocate(Time time, const log::Entry& entry) {
  const LogDefinitions::SiteState& state = definitions_.site(entry.site);
  for (const Releases* releases : {&released_, &released_before_}) {
    const auto later = releases->find({entry.id, state.site->to_memory == Memory::tensor});
    if (later != releases->end() && later->second > time) return;
  }
  allocations_.allocate(time, entry.id, *state.site, entry.bytes, state.context);
}

void LogMemory::release(Time time, uint64_t handle, bool is_tensor) {
  allocations_.release(time, handle, is_tensor);
  if (order_ == Order::by_time) return;
  Time& latest = released_[{handle, is_tensor}];
  latest = std::max(latest, time);
}

// Some drivers place a buffer only when a command first uses it, and that is what fails.
void LogMemory::note_failure(const HostCall& call) {
  const Site& site = *call.site;
  const bool is_late = site.api == Api::opencl && site.queue && call.error == kObjectAllocationFailure;
  const Device* const device = is_late ? site.queue->device : site.allocates_on;
  // A driver refuses a size of zero with the same error as one that is too large.
  const bool asks_for_nothing =
      call.bytes == 0 && (call.error == kInvalidBufferSize || *site.call == "clSVMAlloc");
  if (device && !asks_for_nothing && !memory_error_name(site.api, call.error).empty())
    allocations_.fail(call.end, site, *device, call.bytes, call.error);
}

void LogMemory::follow_windows(Time time) {
  const auto& windows = definitions_.windows();
  for (; window_ + 1 < windows.size() && windows[window_ + 1].first <= time - definitions_.process().start;
       ++window_)
    allocations_.forget_tensors(time);
}

}  // namespace clprof::input
