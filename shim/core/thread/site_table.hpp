#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "core/thread/site.hpp"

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
  SiteTable(const SiteTable&) = delete;
  SiteTable& operator=(const SiteTable&) = delete;

  // Programs loop, so a site is usually the one that came after the latest the last time.
  const Site& expected() const { return latest_->successor->site; }
  // Its id, now that it has come.
  uint32_t take_expected() { return (latest_ = latest_->successor)->id; }

  // For a host that does enough between its calls to empty the cache.
  void prefetch_expected() const {
    __builtin_prefetch(latest_->successor);
    __builtin_prefetch(&latest_->successor->successor);
  }

  SiteUse find(const Site& site) { return site == expected() ? SiteUse{take_expected()} : look_up(site); }

  // Counts a launch, and returns how many came before it, up to a limit. Inline shapes share one count.
  uint32_t count_launch(const Site& site);

 private:
  struct Entry {
    Site site;
    Entry* successor;
    uint32_t id = 0;      // none yet, for a shapeless entry that only counts shapes
    uint16_t shapes = 0;  // on a shapeless entry
    uint16_t launches = 0;
  };

  Entry*& slot_of(const Site& site);
  SiteUse look_up(const Site& site);
  SiteUse add(const Site& site);
  Entry& entry_for(const Site& site);

  std::function<uint32_t(const Site&)> define_;
  std::deque<Entry> entries_;
  std::vector<Entry*> index_;           // open addressing
  Entry none_{{.context = 1}, &none_};  // equals no site
  Entry* latest_ = &none_;
  bool overflowed_ = false;
};

}  // namespace clprof::shim
