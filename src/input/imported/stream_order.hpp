#pragma once

#include <array>
#include <map>
#include <vector>

#include "input/imported/records.hpp"

namespace clprof::input {

// Finds commands whose times cannot be right. A stream runs its commands in turn, so none lasts through
// others, yet CUPTI at times gives a wrong start or end. Profilers write a stream's commands in order, so
// each is compared only with its neighbours.
class StreamOrder {
 public:
  struct Entry {
    uint64_t record = 0;  // its place among the records of its process
    Time start = 0;
    Time end = 0;
    uint64_t correlation = 0;
    Text symbol = 0;
    Kind kind = Kind::kernel;
    uint8_t enclosed = 0;  // the commands that it lasts through
  };
  struct Verdict {
    std::vector<Entry> impossible;  // in the order of their records
    Time first = kLatestTime;       // these two are of all the others
    Time last = -kLatestTime;
  };

  // Its times must be valid.
  void add(uint64_t record, const Work& work);
  // Call once. If the file's streams are not CUDA's, nothing is impossible.
  Verdict finish(bool are_in_order);

 private:
  static constexpr size_t kNeighbours = 8;
  struct Stream {
    std::array<Entry, kNeighbours> recent;
    uint64_t count = 0;
  };

  void settle(const Entry& entry);
  void accept(const Entry& entry);

  std::map<std::array<uint32_t, 3>, Stream> streams_;
  Verdict verdict_;
};

}  // namespace clprof::input
