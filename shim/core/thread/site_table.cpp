#include "core/thread/site_table.hpp"

#include <algorithm>
#include <bit>

#include "core/basics/hashing.hpp"

namespace clprof::shim {
namespace {

// Sizes that often change together are on different sides of a multiplication.
uint64_t hash_of(const Site& site) {
  const auto word = std::bit_cast<std::array<uint64_t, 12>>(site);
  const uint64_t first = word[0] + word[1] + word[3] + word[4] + word[9];
  const uint64_t second = word[2] + word[5] + word[7] + word[11];
  return ((first * kHashMultiplier + second) * kHashMultiplier + word[6] + word[8] + word[10]) *
         kHashMultiplier;
}

}  // namespace

inline SiteTable::Entry*& SiteTable::slot_of(const Site& site) {
  for (size_t at = hash_of(site) >> 40;; ++at) {
    Entry*& slot = index_[at & (index_.size() - 1)];
    if (!slot || slot->site == site) return slot;
  }
}

SiteUse SiteTable::look_up(const Site& site) {
  Entry* const entry = slot_of(site);
  if (!entry || entry->id == 0) return add(site);
  latest_->successor = entry;
  latest_ = entry;
  return {entry->id};
}

SiteTable::Entry& SiteTable::entry_for(const Site& site) {
  if (Entry* const known = slot_of(site)) return *known;
  if (entries_.size() * 2 >= index_.size()) {
    index_.assign(index_.size() * 2, nullptr);
    for (Entry& entry : entries_) slot_of(entry.site) = &entry;
  }
  return *(slot_of(site) = &entries_.emplace_back(Entry{site, &none_}));
}

SiteUse SiteTable::add(const Site& site) {
  if (entries_.size() + 2 > kMaxEntries) {
    entries_.clear();
    std::ranges::fill(index_, nullptr);
    latest_ = none_.successor = &none_;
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
  Entry* entry = slot_of(site);
  if (!entry) {
    Site counted = site;
    if (add(site).shape) counted.shape = {};
    entry = &entry_for(counted);
  }
  return entry->launches != UINT16_MAX ? entry->launches++ : UINT16_MAX;
}

}  // namespace clprof::shim
