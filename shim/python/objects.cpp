#include "python/objects.hpp"

#include <cstring>

#include "core/basics/per_process.hpp"
#include "core/basics/utf8.hpp"
#include "core/linking/libraries.hpp"

namespace clprof::shim {

std::string StringForm::as_utf8(std::string_view letters) const {
  std::string encoded;
  for (size_t at = 0; at < letters.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &letters[at], width);
    append_utf8(encoded, point);
  }
  return encoded;
}

struct PythonObjects::Functions {
  template <class Type>
  struct Bound {
    Bound(const char* name) : call(reinterpret_cast<Type*>(find_in_python(name))) {}  // NOLINT(*-explicit-*)
    Type* call;
  };

  Bound<int()> stop_collecting{"PyGC_Disable"}, start_collecting{"PyGC_Enable"};  // from 3.10
  Bound<void()> clear_error{"PyErr_Clear"};
  Bound<void(Object)> release{"Py_DecRef"};
  Bound<Object()> modules{"PyImport_GetModuleDict"};
  Bound<Object(Object, void*)> dictionary_of{"PyObject_GenericGetDict"};
  Bound<Object(Object, const char*)> look_up{"PyDict_GetItemString"};
  Bound<int(Object, ssize_t*, Object*, Object*)> next_item{"PyDict_Next"};
  Bound<ssize_t(Object)> size_of_tuple{"PyTuple_Size"};
  Bound<Object(Object, ssize_t)> in_tuple{"PyTuple_GetItem"};
  Bound<const char*(Object)> as_utf8{"PyUnicode_AsUTF8"};
};

const PythonObjects::Functions& PythonObjects::functions() {
  static constinit Lazy<Functions> all;
  return all.get();
}

// Asking for an object's dictionary may make one, which in 3.11 may start a collection.
PythonObjects::PythonObjects()
    : was_collecting_(python_.stop_collecting.call && python_.stop_collecting.call() != 0) {}

PythonObjects::~PythonObjects() {
  if (was_collecting_) python_.start_collecting.call();
}

std::string_view PythonObjects::name_of_type(Object type) {
  const std::string_view name = *reinterpret_cast<const char* const*>(type + kTypeName);
  return name.substr(name.rfind('.') + 1);
}

bool PythonObjects::has_base_named(Object type, std::string_view name) const {
  const Object bases = *reinterpret_cast<const Object*>(type + kTypeBases);
  for (ssize_t at = bases != 0 ? python_.size_of_tuple.call(bases) : 0; at-- > 0;) {
    if (name_of_type(python_.in_tuple.call(bases, at)) == name) return true;
  }
  return false;
}

std::string PythonObjects::text(Object string) const {
  const char* const letters = string != 0 ? python_.as_utf8.call(string) : "";
  if (!letters) python_.clear_error.call();
  return letters ? letters : "";
}

std::vector<PythonObjects::Item> PythonObjects::items(Object dictionary) const {
  std::vector<Item> result;
  Item item{};
  for (ssize_t at = 0;
       dictionary != 0 && python_.next_item.call(dictionary, &at, &item.key, &item.value) != 0;)
    result.push_back(item);
  return result;
}

Object PythonObjects::attribute(Object object, const char* name) const {
  if (object == 0) return 0;
  const Object dictionary = python_.dictionary_of.call(object, nullptr);
  if (dictionary == 0) return python_.clear_error.call(), 0;
  const Object value = python_.look_up.call(dictionary, name);
  python_.release.call(dictionary);
  return value;
}

Object PythonObjects::imported(const char* module) const {
  return python_.look_up.call(python_.modules.call(), module);
}

}  // namespace clprof::shim
