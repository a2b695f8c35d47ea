// Which frame of a stack is the user's.
#pragma once

#include "symbols/owners.hpp"
#include "symbols/wrappers.hpp"

namespace clprof::symbols {

// Decides from all of a process's sites together. docs/attribution.md gives the rules.
class Attribution {
 public:
  // Sets the lines of these sites.
  Attribution(model::Model& model, const model::Process& process, std::span<model::Site* const> sites);

  // For a site that was not among them.
  void attribute(model::Site& site);
  // Fills in which of the stack's frames are the user's: the program's, and those of the libraries that
  // launch work. Failing all of these, the innermost frame has to do.
  void attribute(model::HostStack& stack);

 private:
  using Frames = std::vector<const model::Frame*>;  // innermost first
  struct Candidates {
    Frames all;      // that are no framework's
    Frames own;      // or the libraries', if the stack has no other
    Frames library;  // inside the innermost own one
  };
  Candidates candidates(const model::Frame* innermost);
  bool is_own(const model::Frame& frame);
  void find_launcher(std::span<model::Site* const> sites);
  void find_installed_program(std::span<model::Site* const> sites);
  std::string call_name(const model::Frame& frame);

  model::Model& model_;
  const model::Process& process_;
  Owners owners_;
  Wrappers wrappers_;
  const std::string* launcher_ = nullptr;  // a script that only starts an installed program
  std::set<std::string_view> own_packages_, launching_packages_;
};

// Sets the site's module, shapes, FLOPs and backward frame from its stack.
void place_in_torch_model(model::Site& site);

// PyTorch's operators, the outermost first, or a library's entry point.
std::vector<const std::string*> operator_names(const model::Frame* innermost);

// A comprehension counts as part of the function that it is written in.
const model::Frame& function_around(const model::Frame& frame);

}  // namespace clprof::symbols
