#pragma once

#include <span>

namespace clprof::shim {

// Fills `addresses` with return addresses, innermost first, and returns the part that is used.
std::span<void*> unwind(std::span<void*> addresses);

// A return address may already be on the next line, or in the next function.
inline const void* call_before(const void* return_address) {
  return static_cast<const char*>(return_address) - 1;
}

}  // namespace clprof::shim
