// Functions that drivers hand out by name. They pass through neither our symbols nor the loader.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "opencl/driver.hpp"

namespace clprof::shim::opencl {

// Every parameter of these functions is an integer or a pointer, so each travels as one machine word. That
// spares us their declarations, which differ between releases of the headers.
using Word = uintptr_t;

// One call to an extension function.
struct ExtensionCall {
  const Driver& cl;
  const char* name;
  std::span<Word> arguments;
  Word (*invoke)(void* function, const Word* arguments);
  void* function;

  Word forward() const { return invoke(function, arguments.data()); }
  // The cast drops the upper half of a 32-bit parameter's word, which is undefined.
  template <class T>
  T get(size_t index) const {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(arguments[index]);
    } else {
      return static_cast<T>(arguments[index]);
    }
  }
  template <class T>
  T last() const {
    return get<T>(arguments.size() - 1);
  }
  // Of a command, which ends with a wait list and an event.
  cl_uint waits() const { return get<cl_uint>(arguments.size() - 3); }
  const cl_event* wait_list() const { return get<const cl_event*>(arguments.size() - 2); }
  // Forwards with another event or error pointer.
  Word forward_with_last(const void* pointer) const {
    arguments.back() = reinterpret_cast<Word>(pointer);
    return forward();
  }
};

struct Extension {
  const char* name;
  size_t parameters;
  Word (*handle)(const ExtensionCall& call);
};

std::span<const Extension> known_extensions();

}  // namespace clprof::shim::opencl
