#pragma once

#include "input/collectives/inferred_groups.hpp"
#include "input/graphs/captured_graphs.hpp"
#include "input/imported/assembly.hpp"

namespace clprof::input {

// Gives the NCCL kernels of one imported process the numbers that they have in the other ranks too. All ranks
// of a group make its collectives in one order. Their traces may begin at different steps, so each step is
// counted by itself.
class CollectiveNumbering {
 public:
  struct Setting {
    Time first = 0;              // where the process begins, on its file's clock
    bool has_one_group = false;  // the job made no process group but the default one
  };
  struct Kernel {
    Command command;
    CollectiveFacts facts;
    const std::string* step = nullptr;
  };

  CollectiveNumbering(Assembly& assembly, InferredGroups& groups, const CapturedGraphs& captures,
                      const Setting& setting)
      : assembly_(assembly), groups_(groups), captures_(captures), setting_(setting) {}

  // Each emits the command too. They come in the order of their launches.
  void add_launched(const Kernel& kernel) { show(kernel, false); }
  void add_replayed(const Kernel& kernel);
  // Call after the last command of a graph's launch, with the count of all its kernels.
  void end_replay(size_t kernels);
  // Those whose group is left to `InferredGroups`.
  const std::set<uint64_t>& series() const { return all_series_; }

 private:
  // Of one group's collectives in one step.
  struct Count {
    uint64_t launched = 0;
    uint64_t replays = 0;
    uint64_t latest_replay = 0;  // the id of its launch
    uint64_t in_replay = 0;
  };
  struct Series {
    uint64_t id = 0;
    uint64_t operations = 0;  // a hash of those so far
  };

  void describe_from_capture(size_t kernels);
  void show(const Kernel& kernel, bool is_replayed);
  void number_in_group(const Kernel& kernel, bool is_replayed, Collective& collective);
  void number_in_series(const Kernel& kernel, bool is_replayed, NcclKernel& shown);

  Assembly& assembly_;
  InferredGroups& groups_;
  const CapturedGraphs& captures_;
  Setting setting_;
  std::vector<Kernel> replayed_;
  std::map<std::pair<uint64_t, const std::string*>, Count> counts_;  // by group and step
  // By step, and then by stream. Replays have none, since the driver chooses the streams of a graph's nodes.
  std::map<const std::string*, std::map<const Queue*, Series>> series_;
  std::set<uint64_t> all_series_;
};

// What is known of the kernel once all ranks are surveyed.
NcclKernel settled(NcclKernel kernel, const InferredGroups& groups);

}  // namespace clprof::input
