#include "sampler/own_memory.hpp"

namespace clprof::shim::sampler {

std::string OwnMemory::bytes(uintptr_t address, size_t size) const {
  std::string result(size, '\0');
  if (file_.read(result.data(), size, address) != size) result.clear();
  return result;
}

const char* OwnMemory::page_at(uintptr_t start) {
  for (size_t i = 0; i < used_; ++i) {
    if (starts_[i] == start) return pages_[i].data();
  }
  const size_t place = next_++ % kPages;
  used_ = std::min(next_, kPages);
  starts_[place] = start;
  if (start == 0 || file_.read(pages_[place].data(), kPageSize, start) != kPageSize) pages_[place].fill(0);
  return pages_[place].data();
}

}  // namespace clprof::shim::sampler
