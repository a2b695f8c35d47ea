#pragma once

#include <unordered_map>

#include "analysis/memory/peaks.hpp"
#include "analysis/memory/time_bins.hpp"
#include "analysis/summary/grouping.hpp"

namespace clprof::analysis {

using log::Held;

// The least that was held in any span of time.
class Floor {
 public:
  void add(Time time, int64_t bytes) { bins_.add({time, bytes, bytes}); }
  int64_t between(Time from, Time until) const;

 private:
  struct Bin {
    Time time;
    int64_t least, last;

    void merge(const Bin& later) { *this = {time, std::min(least, later.least), later.last}; }
  };
  TimeBins<Bin, 256> bins_;
};

// What is held from `time` until the next point.
struct MemoryPoint {
  Time time = 0;
  int64_t bytes = 0;
  std::vector<std::pair<size_t, int64_t>> largest;  // holders, by their index
};

// Who holds one level of one device's memory, over time and at marked moments.
class Holders {
 public:
  enum Mark : uint8_t { peak, moment, possible_failure, top_of_bin, marks };

  struct Holder {
    std::string name;
    const model::Site* site = nullptr;  // its first; null for what has none
    Floor floor;
  };

  explicit Holders(const Grouping& grouping) : grouping_(grouping) {}

  void add(const model::Model& model, const MemoryChange& change);
  // These are as in log::Holdings.
  void set(Mark mark) { holdings_.set(mark); }
  void add_to(Mark mark, const MemoryChange& change) {
    holdings_.add_to(mark, by_site_.at(change.site), {change.bytes, change.count});
  }
  void copy(Mark from, Mark to) { holdings_.copy(from, to); }
  const Held& at(Mark mark, size_t holder) const { return holdings_.at(mark, holder); }

  const std::vector<Holder>& all() const { return holders_; }
  const Floor& floor() const { return floor_; }
  // Each short stretch has its highest point and its last. Call once.
  std::vector<MemoryPoint> curve();

 private:
  struct Bin {
    Time time = 0;
    MemoryPoint top, last;

    void merge(Bin later);
  };

  size_t index_of(const model::Model& model, const model::Site* site);
  void close_bin();

  const Grouping& grouping_;
  std::vector<Holder> holders_;
  std::map<std::string, size_t> by_name_;
  std::unordered_map<const model::Site*, size_t> by_site_;
  log::Holdings<marks> holdings_;
  int64_t total_ = 0;
  Floor floor_;
  std::optional<Bin> open_;
  TimeBins<Bin, 1000> bins_;
};

}  // namespace clprof::analysis
