#pragma once

#include <memory>

#include "log/interpret/call_pairing.hpp"
#include "log/write/folded_memory.hpp"

namespace clprof::log {

// Adds up the records that are to be overwritten, which it is given in the order of time, and carries over
// what has not ended.
class Fold {
 public:
  void define(const Entry& entry);
  void add(const Entry& entry, uint64_t time);
  // Past `most_calls`, the oldest commands in flight count as unfinished, until a later checkpoint has their
  // ends.
  void write(ChunkWriter& out, size_t most_calls);
  CheckpointRecord end_record() const { return {std::max(time_, last_work_end_), calls_.orphans()}; }

 private:
  struct KnownSite {
    uint64_t bytes = 0;
    TotalsRecord* totals = nullptr;
    uint32_t device = 0;
    uint32_t context = 0;
    Kind kind = Kind::other;
    Level level = Level::driver;
    uint8_t flags = 0;
    bool is_of_graph = false;
  };
  struct Call : PairedCall {
    bool is_of_graph = false;
    uint32_t site = 0;
    uint32_t thread = 0;
    uint64_t start = 0;
    uint64_t end = 0;              // the start, until it returns
    std::unique_ptr<Shape> shape;  // if it has its own
  };
  friend CallPairing<Call, Fold>;

  KnownSite& site(uint32_t id) { return sites_[id < sites_.size() ? id : 0]; }
  TotalsRecord& totals_of(uint32_t call_site, uint32_t described = 0);
  void entered(Call& call, const Entry& entry);
  void returned(Call& call, uint64_t end, int32_t error);
  void settled(const Call& call, Outcome outcome, const DeviceTimes& times);
  void reported(const Entry& entry, Call* call, bool is_first);
  void count_times(TotalsRecord& totals, const DeviceTimes& times, uint64_t bytes);
  [[gnu::noinline]] void add_memory(const Entry& entry);
  [[gnu::noinline]] void add_samples(std::string_view changes);
  std::vector<uint64_t> calls_to_carry();
  void write_calls(ChunkWriter& out, std::span<const uint64_t> ids);
  void write_samples(ChunkWriter& out) const;

  uint64_t start_time_ = 0;
  uint64_t time_ = 0;
  uint64_t last_work_end_ = 0;
  std::vector<KnownSite> sites_ = std::vector<KnownSite>(1);
  std::deque<uint64_t> window_openings_;
  std::map<std::pair<uint32_t, uint32_t>, TotalsRecord> totals_;
  CallPairing<Call, Fold> calls_{*this};
  std::map<uint64_t, std::pair<uint8_t, uint64_t>> sampled_;  // each thread's state and stack
  FoldedMemory memory_;
};

}  // namespace clprof::log
