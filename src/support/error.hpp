#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace clprof {

// A failure to tell the user of, in one line that names the file and the cause.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The command line is at fault.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace clprof
