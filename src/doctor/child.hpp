// Drivers are only ever loaded in a child process, since they can crash or hang.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace clprof::doctor {

using Lines = std::vector<std::string>;

struct Answer {
  // All that the probe said, also if it then failed.
  Lines lines;
  // Empty if the probe returned.
  std::string failure;
};

using Say = std::function<void(const std::string&)>;

Answer ask_child(uint64_t time_limit, const std::function<void(const Say&)>& probe);

// For probes. Throws Error if the library or a function is missing.
class Library {
 public:
  explicit Library(const std::string& name);

  std::string path() const;

  template <class Function>
  Function* function(const char* name) const {
    if (void* const address = dlsym(handle_, name)) return reinterpret_cast<Function*>(address);
    throw Error("it has no {}", name);
  }

 private:
  void* handle_;
};

}  // namespace clprof::doctor
