#pragma once

#include <tsl/robin_map.h>

#include <functional>

#include "input/uses_model.hpp"
#include "log/varint.hpp"

namespace clprof::input {

// Pairs the releases of one process with its allocations. It holds only those that are alive.
class Allocations {
 public:
  using Emit = std::function<void(const MemoryChange&)>;

  Allocations(const Process& process, Emit emit) : process_(process), emit_(std::move(emit)) {}

  // The site says whose memory it is. `context` is zero unless the memory ends with one.
  void allocate(Time time, uint64_t handle, const Site& site, uint64_t bytes, uint32_t context = 0);
  // Does nothing unless it was allocated before that time.
  void release(Time time, uint64_t handle, bool is_tensor);
  void fail(Time time, const Site& site, const Device& device, uint64_t bytes, int32_t error);
  void end_context(Time time, uint32_t context);

  // PyTorch's own totals. What the known tensors leave of `allocated` has no site.
  void set_allocated(Time time, const Device& device, uint64_t allocated);
  void set_reserved(Time time, const Device& device, uint64_t reserved);
  // After a time in which releases went unseen, the tensors keep their total and lose their sites.
  void forget_tensors(Time time);

  // Releases what is left.
  void finish(Time end);

 private:
  struct Live {
    const Site* site;
    int64_t bytes;
    Time since;
    uint32_t context;
  };
  struct Totals {
    const Device* device = nullptr;
    int64_t known = 0;
    int64_t unseen = 0;
    int64_t reserved = 0;
  };
  using Table = tsl::robin_map<uint64_t, Live, log::MixedHash>;

  Totals& totals_of(const Device& device);
  void change(Time time, const Live& live, int8_t count);
  void set(Time time, const Device& device, MemoryLevel level, int64_t& total, int64_t bytes);

  const Process& process_;
  Emit emit_;
  MemoryChange::Cause cause_ = MemoryChange::Cause::program;
  Table of_driver_, tensors_;  // a tensor may have the address of the block that it lies in
  std::map<size_t, Totals> totals_;
};

}  // namespace clprof::input
