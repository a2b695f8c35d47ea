#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "support/file.hpp"

namespace clprof {

// A pointer for each 32-bit id, in bounded memory. The pages of ids that were not used lately wait in a
// scratch file.
template <class T>
class IdTable {
 public:
  static constexpr size_t kPageSize = 256;

  explicit IdTable(size_t most_pages = 4096) : page_mask_(most_pages - 1) {}

  // Null if it was never set.
  T* get(uint32_t id) { return page_of(id).pointers[id % kPageSize]; }

  void set(uint32_t id, T* pointer) {
    Page& page = page_of(id);
    page.pointers[id % kPageSize] = pointer;
    page.has_changed = true;
  }

 private:
  struct Page {
    uint64_t number = 0;
    bool has_changed = false;
    std::array<T*, kPageSize> pointers{};
  };

  Page& page_of(uint32_t id) {
    const size_t number = id / kPageSize, slot = number & page_mask_;
    return slot < pages_.size() && pages_[slot] && pages_[slot]->number == number ? *pages_[slot]
                                                                                  : load(number);
  }

  Page& load(size_t number) {
    const size_t slot = number & page_mask_;
    if (slot >= pages_.size()) pages_.resize(slot + 1);
    if (!pages_[slot]) pages_[slot] = std::make_unique<Page>();
    Page& page = *pages_[slot];
    constexpr size_t kBytes = sizeof page.pointers;
    if (page.has_changed) {
      if (!scratch_) scratch_ = std::make_unique<File>(File::scratch());
      scratch_->write_at(page.pointers.data(), kBytes, page.number * kBytes);
    }
    page = {.number = number};
    if (scratch_) scratch_->read_at(page.pointers.data(), kBytes, number * kBytes);
    return page;
  }

  size_t page_mask_;  // their number is a power of two
  std::vector<std::unique_ptr<Page>> pages_;
  std::unique_ptr<File> scratch_;
};

}  // namespace clprof
