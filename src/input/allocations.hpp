#pragma once

#include "input/uses_model.hpp"
#include "log/interpret/allocations.hpp"

namespace clprof::input {

// The allocations of one process, as the model's changes of memory.
class Allocations : public log::Allocations<const Site*, const Device*> {
 public:
  using Show = std::function<void(const MemoryChange&)>;

  Allocations(const Process& process, Show show)
      : Base([this](Time time, const Owner& owner, log::Held change) { emit(time, owner, change, 0); }),
        process_(process),
        show_(std::move(show)) {}
  Allocations(const Allocations&) = delete;
  Allocations& operator=(const Allocations&) = delete;

  // The site says whose memory it is.
  void allocate(Time time, uint64_t handle, const Site& site, uint64_t bytes, uint32_t context = 0) {
    if (site.allocates_on) Base::allocate(time, handle, owner_of(site, *site.allocates_on), bytes, context);
  }
  void fail(Time time, const Site& site, const Device& device, uint64_t bytes, int32_t error) {
    emit(time, owner_of(site, device), {static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX))}, error);
  }
  // Releases what is left.
  void finish(Time end) {
    cause_ = MemoryChange::Cause::exit;
    release_all(end);
  }

 private:
  using Base = log::Allocations<const Site*, const Device*>;

  static Owner owner_of(const Site& site, const Device& device) {
    return {&site, &device, log::level_of(site.kind, site.to_memory)};
  }
  void emit(Time time, const Owner& owner, log::Held change, int32_t error) const {
    show_({&process_, owner.device, owner.site, time, change.bytes, error, static_cast<int32_t>(change.count),
           static_cast<MemoryLevel>(owner.level), cause_, owner.handle});
  }

  const Process& process_;
  Show show_;
  MemoryChange::Cause cause_ = MemoryChange::Cause::program;
};

}  // namespace clprof::input
