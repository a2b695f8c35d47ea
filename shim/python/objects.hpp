// Reads CPython's objects.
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

// Through Python's own functions, so the caller must hold the GIL. They run no Python code, and while one of
// these exists no garbage is collected, so the objects stay as they are.
class PythonObjects {
 public:
  struct Item {
    Object key, value;
  };

  PythonObjects();
  ~PythonObjects();
  PythonObjects(const PythonObjects&) = delete;
  PythonObjects& operator=(const PythonObjects&) = delete;

  // These two need no GIL for an object that the calling thread holds. The name is without its module.
  static Object type_of(Object object) { return *reinterpret_cast<const Object*>(object + kObjectType); }
  static std::string_view name_of_type(Object type);
  bool has_base_named(Object type, std::string_view name) const;

  // Empty if it is not a string.
  std::string text(Object string) const;
  // In order. Empty if it is not a dictionary.
  std::vector<Item> items(Object dictionary) const;
  // From the object's own dictionary. Zero if it is not there.
  Object attribute(Object object, const char* name) const;
  // Zero if it has not been imported.
  Object imported(const char* module) const;

 private:
  struct Functions;
  static const Functions& functions();

  const Functions& python_ = functions();
  bool was_collecting_;
};

}  // namespace clprof::shim
