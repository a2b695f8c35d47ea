#pragma once

#include <set>
#include <unordered_map>

#include "input/uses_model.hpp"
#include "support/external_sorter.hpp"

namespace clprof::input {

// Decides which collectives all ranks of an imported job made together, where the files name no process
// group.
//
// A *series* is the collectives that a rank launches into one stream, or replays from graphs. The same
// operations in the same order do not prove that two ranks' series are one communicator's, since each of a
// job's tensor-parallel groups makes the same ones. But no rank can leave an all-reduce before the last has
// come, so the kernels of one communicator overlap in time.
class InferredGroups {
 public:
  // One rank's kernel. The first two are hashes, which are the same in the ranks that may have met in it.
  struct Part {
    uint64_t number = 0;
    uint64_t series = 0;
    Time start = 0;  // on the file's own clock
    Time end = 0;
    uint32_t rank = 0;
    bool holds_all_ranks = false;
    bool is_certain = false;  // the file leaves no other group and no other order possible
  };

  void add(const Part& part, uint32_t world_size);
  // Call when all are added, and before those below. Further calls do nothing.
  void settle();

  bool has_several_ranks() const { return ranks_.size() > 1; }
  bool is_of_all_ranks(uint64_t series) const { return accepted_.contains(series); }
  // Zero and null, unless every rank of the job is among the inputs.
  uint32_t size() const { return members_.empty() ? 0 : world_size_; }
  const std::string* members() const { return members_.empty() ? nullptr : &members_; }

 private:
  struct Number {
    std::pair<uint64_t, uint32_t> operator()(const Part& part) const { return {part.number, part.rank}; }
  };
  struct Evidence {
    uint64_t met = 0;
    uint64_t missed = 0;
    bool has_every_rank = false;
  };

  void weigh(std::span<const Part> parts, Evidence& evidence) const;

  ExternalSorter<Part, Number> parts_{4 << 20};
  std::set<uint32_t> ranks_;
  uint32_t world_size_ = 0;
  bool is_settled_ = false;
  std::set<uint64_t> accepted_;
  std::string members_;
};

}  // namespace clprof::input
