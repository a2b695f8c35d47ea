#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <vector>

#include "log/checkpoint_records.hpp"
#include "log/write/chunk_writer.hpp"

namespace clprof::log {

// What overwritten records say of memory: the allocations that are alive, and who held it at each level's
// peak. It follows the reader's rules, in input/allocations.hpp.
class FoldedMemory {
 public:
  struct Owner {
    uint32_t site = 0;
    uint32_t device = 0;
    uint32_t context = 0;
    Level level = Level::driver;
  };

  void allocate(uint64_t time, uint64_t handle, uint64_t bytes, Owner owner);
  void release(uint64_t time, uint64_t handle, bool is_tensor);
  void end_context(uint64_t time, uint32_t context);
  void set_totals(uint64_t time, const TensorTotalsRecord& totals);
  void forget_tensors(uint64_t time);

  void write(ChunkWriter& out, uint64_t time) const;

 private:
  struct Amount {
    int64_t bytes = 0;
    int64_t count = 0;
  };
  struct Holder {
    Owner owner;
    Amount now;
    std::array<Amount, kLevels> at_peak_of{};
    std::array<bool, kLevels> has_changed{};
  };
  struct Total {
    int64_t now = 0;
    int64_t peak = 0;
    uint64_t peak_time = 0;
    std::vector<Holder*> changed;  // since the peak
  };
  struct Device {
    std::array<Total, kLevels> levels;
    std::map<std::pair<uint32_t, Level>, Holder> holders;
    bool has_tensor_totals = false;
  };
  struct Live {
    Holder* holder;
    int64_t bytes;
  };
  using Table = tsl::robin_map<uint64_t, Live, MixedHash>;

  Holder& holder_for(Owner owner);
  void change(uint64_t time, Holder& holder, Amount by);
  void set_total(uint64_t time, uint32_t device, Level level, uint64_t bytes);
  static void write_peaks(ChunkWriter& out, const Device& device, uint64_t time);

  std::map<uint32_t, Device> devices_;
  Table of_driver_, tensors_;
};

}  // namespace clprof::log
