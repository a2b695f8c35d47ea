#pragma once

#include <cerrno>

namespace clprof::shim {

// Put around calls that the host did not ask for: a driver may set errno in any of them.
class KeepErrno {
 public:
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace clprof::shim
