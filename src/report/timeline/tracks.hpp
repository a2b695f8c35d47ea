#pragma once

#include "report/page_data.hpp"
#include "report/timeline/census.hpp"

namespace clprof::report {

// The timeline's rows. Short-lived queues or threads take turns in a row. When a run still has too many, the
// rest share one row of each type.
class Tracks {
 public:
  static constexpr uint16_t kNone = UINT16_MAX;

  Tracks(const model::Model& model, const Census& census, size_t most);

  size_t size() const { return rows_.size(); }
  bool is_shared(size_t index) const { return rows_[index].size() != 1; }
  // kNone only if the census saw nothing like it.
  uint16_t index_of(const TrackKey& key);
  // Its group, name and type.
  Json describe(size_t index) const;
  std::string name_of(const TrackKey& key) const;
  void add_omissions(Omissions& omissions) const;

 private:
  struct Lookup {
    uint64_t key = UINT64_MAX;
    uint16_t index = kNone;
  };

  const model::Model& model_;
  bool has_several_hosts_;
  std::vector<std::vector<TrackKey>> rows_;  // those for the rest are empty
  std::unordered_map<uint64_t, uint16_t> indexes_;
  std::array<uint16_t, kTrackTypes> shared_{kNone, kNone, kNone, kNone};
  std::array<Lookup, kTrackTypes> latest_;
  size_t merged_ = 0;
  bool merged_uncounted_ = false;
};

}  // namespace clprof::report
