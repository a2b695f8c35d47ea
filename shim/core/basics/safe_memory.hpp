// Reads memory of the host that may not be there.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clprof::shim {

// False if some of it cannot be read. It makes a system call, so it is for rare paths.
bool copy_safely(void* to, uintptr_t from, size_t size);

// Zero if it cannot be read.
template <class T = uintptr_t>
T read_safely(uintptr_t address) {
  T value{};
  return copy_safely(&value, address, sizeof value) ? value : T{};
}

}  // namespace clprof::shim
