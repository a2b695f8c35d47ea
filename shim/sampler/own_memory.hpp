#pragma once

#include <array>
#include <cstring>

#include "sampler/proc_file.hpp"

namespace clprof::shim::sampler {

// Reads memory that other threads may change or unmap at any moment. It goes through /proc, and not through
// process_vm_readv, because a seccomp filter may kill the program for that call.
class OwnMemory {
 public:
  bool is_readable() const { return copy<int>(reinterpret_cast<uintptr_t>(&kProbe)) == kProbe; }

  // These read afresh. What cannot be read is zero, or empty.
  template <class T = uintptr_t>
  T copy(uintptr_t address) const {
    T value{};
    return file_.read(&value, sizeof value, address) == sizeof value ? value : T{};
  }
  std::string bytes(uintptr_t address, size_t size) const;

  // This copies each page once, so that neighbours are from the same instant. `address` is aligned.
  template <class T = uintptr_t>
  T get(uintptr_t address) {
    T value{};
    if (address % sizeof value == 0)
      std::memcpy(&value, page_at(address - address % kPageSize) + address % kPageSize, sizeof value);
    return value;
  }
  void forget_pages() { used_ = next_ = 0; }

 private:
  static constexpr size_t kPageSize = 4096, kPages = 16;
  static constexpr int kProbe = 0x70726f66;

  const char* page_at(uintptr_t start);

  ProcFile file_{file_of_this_thread("mem")};
  std::array<uintptr_t, kPages> starts_{};
  std::array<std::array<char, kPageSize>, kPages> pages_{};
  size_t used_ = 0;
  size_t next_ = 0;
};

}  // namespace clprof::shim::sampler
