#include "core/site_table.hpp"

#include <algorithm>

namespace clprof::shim {

SiteTable::Entry& SiteTable::entry_for(const Site& site) {
  if (const uint32_t position = slot_of(site)) return entries_[position - 1];
  if (entries_.size() * 2 >= index_.size()) {
    index_.assign(index_.size() * 2, 0);
    for (size_t i = 0; i < entries_.size(); ++i) slot_of(entries_[i].site) = i + 1;
  }
  entries_.push_back({site});
  slot_of(site) = entries_.size();
  return entries_.back();
}

SiteUse SiteTable::add(const Site& site) {
  if (entries_.size() + 2 > kMaxEntries) {
    entries_.clear();
    std::ranges::fill(index_, 0);
    overflowed_ = true;
  }
  Site shapeless = site;
  shapeless.shape = {};
  Entry& family = entry_for(shapeless);
  const bool has_shape = site.shape != shapeless.shape;
  // After an overflow, shapes stay inline: redefining them over and over would grow the reader's tables.
  if (has_shape && !overflowed_ && family.shapes < kMaxShapesPerCall) {
    ++family.shapes;
    const uint32_t id = define_(site);
    return {entry_for(site).id = id};
  }
  if (family.id == 0) family.id = define_(shapeless);
  return {family.id, has_shape ? &site.shape : nullptr};
}

uint32_t SiteTable::count_launch(const Site& site) {
  Site counted = site;
  if (find(site).shape) counted.shape = {};
  uint32_t& launches = entry_for(counted).launches;
  return launches != UINT32_MAX ? launches++ : launches;
}

}  // namespace clprof::shim
