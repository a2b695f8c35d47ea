#include "python/cells.hpp"

#include "python/python.hpp"

namespace clprof::shim {
namespace {

template <class Result = void*, class... Args>
Result call_python(const char* name, Args... args) {
  void* const function = Python::existing()->symbol(name);
  return function ? reinterpret_cast<Result (*)(Args...)>(function)(args...) : Result();
}

// A reference of our own. A step from nothing gives nothing.
class Reference {
 public:
  explicit Reference(void* owned) : object_(owned) {
    if (!owned) call_python<void>("PyErr_Clear");
  }
  ~Reference() { call_python<void>("Py_DecRef", object_); }
  Reference(const Reference&) = delete;

  Reference attribute(const char* name) const { return step("PyObject_GetAttrString", name); }
  Reference item(const char* key) const { return step("PyMapping_GetItemString", key); }
  Reference element(ssize_t index) const { return step("PySequence_GetItem", index); }

  long number() const { return object_ ? call_python<long>("PyLong_AsLong", object_) : 0; }
  const char* text() const {
    return object_ ? call_python<const char*>("PyUnicode_AsUTF8", object_) : nullptr;
  }

 private:
  Reference step(const char* function, auto argument) const {
    return Reference(object_ ? call_python(function, object_, argument) : nullptr);
  }

  void* object_;
};

}  // namespace

bool call_with_gil(int (*work)(void*)) {
  const Python* const python = Python::existing();
  return python && python->interpreter().is_running() &&
         call_python<int>("Py_AddPendingCall", work, static_cast<void*>(nullptr)) == 0;
}

std::optional<Cell> find_cell(const char* path) {
  void* const borrowed = call_python("PySys_GetObject", "modules");
  call_python<void>("Py_IncRef", borrowed);
  const Reference modules(borrowed);
  const Reference shell =
      modules.item("IPython.core.interactiveshell").attribute("InteractiveShell").attribute("_instance");
  const long number = shell.attribute("compile").attribute("_filename_map").item(path).number();
  call_python<void>("PyErr_Clear");
  if (number <= 0) return std::nullopt;

  Cell cell{.number = static_cast<uint32_t>(number)};
  const Reference lines = modules.item("linecache").attribute("cache").item(path).element(2);
  for (ssize_t index = 0;; ++index) {
    const Reference line = lines.element(index);
    const char* const text = line.text();
    if (!text) break;
    cell.text += text;
  }
  call_python<void>("PyErr_Clear");
  return cell;
}

}  // namespace clprof::shim
