// Which CPython the host runs, told from what it exports. Py_GetVersion must not be called: it rewrites one
// buffer each time, which the host may be reading, as an extension does when it checks the version on import.
#pragma once

#include <functional>
#include <string>

#include "python/layout.hpp"

namespace clprof::shim {

struct PythonVersion {
  std::string name;
  const PythonLayout* layout = nullptr;  // null if we cannot read this build
};

PythonVersion python_version(const std::function<void*(const char* name)>& symbol);

}  // namespace clprof::shim
