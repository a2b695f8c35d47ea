#pragma once

#include <functional>
#include <vector>

#include "core/site.hpp"

namespace clprof::shim {

// A site's id in the log, and the shape to write beside it if the site has none of its own.
struct SiteUse {
  uint32_t id = 0;
  const log::Shape* shape = nullptr;
};

// One thread's map from sites to ids. Bounded: a call whose sizes keep changing gets one site with no
// shape, and its sizes go inline.
class SiteTable {
 public:
  static constexpr uint32_t kMaxShapesPerCall = 256;
  static constexpr size_t kMaxEntries = 16384;

  // `define` writes a site to the log, and returns its id.
  explicit SiteTable(std::function<uint32_t(const Site&)> define) : define_(std::move(define)), index_(64) {}

  SiteUse find(const Site& site) {
    const uint32_t position = slot_of(site);
    return position != 0 && entries_[position - 1].id != 0 ? SiteUse{entries_[position - 1].id} : add(site);
  }

  // Counts a launch, and returns how many came before it, up to a limit. Inline shapes share one count.
  uint32_t count_launch(const Site& site);

 private:
  struct Entry {
    Site site;
    uint32_t id = 0;      // none yet, for a shapeless entry that only counts shapes
    uint32_t shapes = 0;  // on a shapeless entry
    uint32_t launches = 0;
  };

  uint32_t& slot_of(const Site& site) {
    for (size_t at = site.hash() >> 40;; ++at) {
      uint32_t& slot = index_[at & (index_.size() - 1)];
      if (slot == 0 || entries_[slot - 1].site == site) return slot;
    }
  }
  SiteUse add(const Site& site);
  Entry& entry_for(const Site& site);

  std::function<uint32_t(const Site&)> define_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> index_;  // open addressing; a position in `entries_`, plus one
  bool overflowed_ = false;
};

}  // namespace clprof::shim
