#pragma once

#include <span>

#include "model/model.hpp"

namespace clprof::symbols {

// Finds the lines that only pass on what their callers ask for, and so tell nothing.
class Wrappers {
 public:
  explicit Wrappers(const model::Process& process) : process_(process) {}

  using Frames = std::span<const model::Frame* const>;  // innermost first

  // Shows a command's site, with the frames of its own code and those of the library that this had called.
  void add(const model::Site& site, Frames own, Frames library);
  // Call once, after all `add`s.
  void judge();
  // The first of `frames` that is no wrapper, or else the last. They must not be empty.
  size_t first_telling(const model::Site& site, Frames frames) const;

 private:
  using Where = std::pair<const std::string*, uint32_t>;
  struct Line {
    std::map<const model::Frame*, std::set<const std::string*>> work_by_caller;
    std::set<Where> callers;  // of its kernels
    size_t kernel_sites = 0;
    uint32_t first_line = 0;
  };
  void add_lines(const model::Site& site, Frames frames);

  const model::Process& process_;
  std::map<Where, Line> lines_;
  size_t kernel_sites_ = 0;
  std::set<Where> wrapping_lines_, wrapping_functions_;
};

}  // namespace clprof::symbols
