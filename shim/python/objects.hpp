// Reads CPython's objects with no GIL. Another thread may change or free any of them meanwhile, so they are
// only ever copied, and an answer may be empty or out of date.
#pragma once

#include <string>
#include <vector>

#include "python/layout.hpp"

namespace clprof::shim {

using Object = uintptr_t;

// How a string keeps its letters, by its state.
struct StringForm {
  explicit StringForm(uint8_t state)
      : width(state >> 2 & 7),
        is_readable(state & 0x20 && width != 0 && width <= sizeof(uint32_t)),
        is_ascii(state & 0x40) {}

  size_t letters_at(const PythonLayout& layout) const {
    return is_ascii ? layout.ascii_size : layout.compact_size;
  }
  std::string as_utf8(std::string_view letters) const;

  unsigned width;
  bool is_readable;
  bool is_ascii;
};

class PythonObjects {
 public:
  struct Item {
    Object key, value;
  };

  explicit PythonObjects(const PythonLayout& layout) : layout_(layout) {}

  static Object type_of(Object object);
  // Without its module.
  static std::string name_of_type(Object type);
  bool has_base_named(Object type, std::string_view name) const;

  std::string text(Object string) const;
  // In order. Empty if it is not a dictionary.
  std::vector<Item> items(Object dictionary) const;
  // From the instance's own dictionary. Zero if it is not there.
  Object attribute(Object instance, std::string_view name) const;

 private:
  const PythonLayout& layout_;
};

}  // namespace clprof::shim
