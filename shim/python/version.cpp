#include "python/version.hpp"

#include <algorithm>
#include <optional>

namespace clprof::shim {
namespace {

struct Release {
  int major = 3;
  int minor = 0;
  bool is_early = false;  // an alpha or a beta, whose layout may differ from its release's
};

// Py_Version came during 3.11's alphas. Before that, each release is known by a function that it gained late.
std::optional<Release> release_of(const std::function<void*(const char*)>& symbol) {
  constexpr unsigned long kCandidate = 0xC;
  if (const auto* const number = static_cast<const unsigned long*>(symbol("Py_Version"))) {
    return Release{.major = static_cast<int>(*number >> 24),
                   .minor = static_cast<int>(*number >> 16 & 0xFF),
                   .is_early = (*number >> 4 & 0xF) < kCandidate};
  }
  if (symbol("PyType_GetName")) return Release{.minor = 11, .is_early = true};
  if (symbol("Py_NewRef")) return Release{.minor = 10, .is_early = !symbol("PyObject_GetAIter")};
  if (symbol("PyCMethod_New")) return Release{.minor = 9};
  return std::nullopt;
}

}  // namespace

PythonVersion python_version(const std::function<void*(const char*)>& symbol) {
  const std::optional<Release> release = release_of(symbol);
  if (!release) return {"3.8 or older"};
  const std::string number = std::to_string(release->major) + "." + std::to_string(release->minor);
  if (release->is_early) return {"a preview of " + number};
  if (symbol("_Py_RefTotal")) return {"a debug build of " + number};
  if (symbol("_Py_DecRefShared")) return {"a free-threaded build of " + number};
  const auto* const layout = std::ranges::find(kPythonLayouts, release->minor, &PythonLayout::minor);
  return {number, release->major == 3 && layout != kPythonLayouts.end() ? layout : nullptr};
}

}  // namespace clprof::shim
