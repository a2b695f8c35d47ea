// What Python's frames are called in the log, for calls and samples alike.
#pragma once

#include <string>

#include "core/thread/frame.hpp"

namespace clprof::shim {

// With its class, and the functions that it is nested in. `qualified` is empty before Python 3.11.
inline std::string function_name(std::string_view name, std::string qualified) {
  // A program that renames a code object may leave its qualified name as it was.
  if (name.starts_with('<') || !qualified.ends_with("." + std::string(name))) return std::string(name);
  constexpr std::string_view kLocals = "<locals>.";
  for (size_t at = 0; (at = qualified.find(kLocals, at)) != std::string::npos;)
    qualified.erase(at, kLocals.size());
  return qualified;
}

// Which frames of a very deep stack give way to one that says so. The outer ones stay, since they hold the
// program's own loops.
class DeepStack {
 public:
  DeepStack(size_t depth, size_t inner)
      : inner_(inner), end_(depth > inner + kOuter + 1 ? depth - kOuter : 0) {}

  // These count from the innermost frame.
  bool leaves_out(size_t index) const { return index >= inner_ && index < end_; }
  bool is_first_left_out(size_t index) const { return index == inner_ && index < end_; }

  static constexpr Frame kLeftOut{
      .kind = log::FrameKind::python, .function = "(frames left out)", .file = "<generated>"};

 private:
  static constexpr size_t kOuter = 64;

  size_t inner_, end_;
};

}  // namespace clprof::shim
