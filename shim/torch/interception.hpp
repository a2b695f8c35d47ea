#pragma once

#include <type_traits>

#include "core/linking/libraries.hpp"
#include "core/linking/patching.hpp"
#include "core/processor/processor.hpp"

namespace clprof::shim::torch {

// In place of a class that a function returns. It is built where the caller says, and on Arm that address has
// a register of its own.
struct ResultInMemory {
  ResultInMemory(const ResultInMemory&);
};

// Stands in the way of one of PyTorch's functions, where it has no callback. `kAround` is given the call to
// make, and the first argument if it takes that. All the arguments are pointers or flags, so spare ones do
// no harm.
template <auto kAround, class Result = uintptr_t>
class Interception {
 public:
  // For the calls that this library makes. False if it makes none.
  static bool begin(const char* caller, std::string_view name_start) {
    const LibraryPointer library = library_named(caller);
    return library && redirect_import(*library, name_start, reinterpret_cast<void*>(replacement), original);
  }

 private:
  using Word = uintptr_t;
  [[gnu::no_sanitize("address")]] static Result replacement(Word a, Word b, Word c, Word d, Word e, Word f,
                                                            Word g, Word h, Word i, Word j) {
    const auto call = [&] {
      return reinterpret_cast<decltype(&replacement)>(processor::load_after_patch(original))(a, b, c, d, e, f,
                                                                                             g, h, i, j);
    };
    if constexpr (std::is_invocable_v<decltype(kAround), decltype(call), Word>) {
      return kAround(call, a);
    } else {
      return kAround(call);
    }
  }
  static constinit inline std::atomic<void*> original = nullptr;
};

}  // namespace clprof::shim::torch
