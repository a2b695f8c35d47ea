#pragma once

#include <deque>

#include "log/chunk_decoder.hpp"
#include "log/write/folded_memory.hpp"

namespace clprof::log {

// Adds up the records that are to be overwritten, which it is given in the order of time. It pairs them as
// the reader does, in input/clprof/joiner.hpp, and carries over what has not ended.
class Fold {
 public:
  void define(const Entry& entry);
  void add(const Entry& entry, uint64_t time);
  // Past `most_calls`, the oldest commands in flight count as unfinished, until a later checkpoint has their
  // ends.
  void write(ChunkWriter& out, size_t most_calls);
  CheckpointRecord end_record() const { return {std::max(time_, last_work_end_), orphans_}; }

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
  struct Call {
    uint64_t start = 0;
    uint64_t end = 0;  // zero until it returns
    uint32_t site = 0;
    uint32_t thread = 0;
    bool has_shape = false;
    bool is_answered = false;
  };

  KnownSite& site(uint32_t id) { return sites_[id < sites_.size() ? id : 0]; }
  TotalsRecord& totals_of(uint32_t call_site, uint32_t described = 0);
  void begin(const Entry& entry);
  void returned(uint64_t id, Call& call, int32_t error);
  void complete(const Entry& entry);
  void report(const Entry& entry);
  void count_times(TotalsRecord& totals, const DeviceTimes& times, uint64_t bytes);
  uint64_t bytes_of(uint64_t id, const Call& call);
  void forget(uint64_t id, const Call& call);
  void give_up(uint64_t id, const Call& call);
  void add_memory(const Entry& entry);
  void add_tagged(const Entry& entry);
  void add_samples(std::string_view changes);
  void write_calls(ChunkWriter& out, size_t most_calls);
  void write_samples(ChunkWriter& out) const;

  uint64_t start_time_ = 0;
  uint64_t time_ = 0;
  uint64_t last_work_end_ = 0;
  uint64_t orphans_ = 0;
  std::vector<KnownSite> sites_ = std::vector<KnownSite>(1);
  std::deque<uint64_t> window_openings_;
  std::map<std::pair<uint32_t, uint32_t>, TotalsRecord> totals_;
  tsl::robin_map<uint64_t, Call, MixedHash> calls_;
  std::map<uint64_t, Shape> shapes_;  // of the calls that have their own
  std::deque<uint64_t> answered_, answered_graphs_;
  std::map<uint64_t, std::pair<uint8_t, uint64_t>> sampled_;  // each thread's state and stack
  FoldedMemory memory_;
};

}  // namespace clprof::log
