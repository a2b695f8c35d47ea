// Which frame of a stack is the user's.
#pragma once

#include "symbols/awaits.hpp"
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
  // Fills in which of the stack's frames are the user's, and what the last of those had called. docs/host.md
  // gives the rules.
  void attribute(model::HostStack& stack);

 private:
  using Frames = std::vector<const model::Frame*>;  // innermost first
  using Where = std::pair<const std::string*, uint32_t>;
  struct Candidates {
    Frames all;      // that are no framework's
    Frames own;      // or the libraries', if the stack has no other
    Frames library;  // inside the innermost own one
  };
  Candidates candidates(const model::Frame* innermost);
  bool is_own(const model::Frame& frame);
  void find_launcher(std::span<model::Site* const> sites);
  void find_installed_program(std::span<model::Site* const> sites);
  void find_hand_over(std::span<model::Site* const> sites);
  void find_native_hand_over(std::span<model::Site* const> sites);
  bool is_in_loop(const model::Frame* frame) const;
  bool is_skipped(const model::Frame* frame) const;
  void find_own_frames(model::HostStack& stack, const model::Frame* innermost);
  void name_python_call(model::HostStack& stack);
  void name_native_call(model::HostStack& stack);
  void name_await(model::HostStack& stack);

  model::Model& model_;
  const model::Process& process_;
  Owners owners_;
  Wrappers wrappers_;
  const std::string* launcher_ = nullptr;  // a script that only starts an installed program
  std::set<std::string_view> own_packages_, launching_packages_;
  std::set<Where> hand_overs_;     // the user's lines through which most kernels go into a library
  std::set<Where> funnels_;        // the lines of a native library that most of a hand-over's launches share
  std::set<Where> driving_lines_;  // the user's lines that call a library's loop of launches
  Awaits awaits_;
};

// For each new frame. A checkpoint's second forward pass is begun by whichever backward node first needs its
// results, so that node's frame is named "recomputation" instead.
void name_recomputation(model::Frame& frame);
// That name. Frames are told by its address.
const std::string& recomputation();

// Sets the site's module, shapes, FLOPs and pass from its stack.
void place_in_torch_model(model::Site& site);

// PyTorch's operators, the outermost first, or a library's entry point.
std::vector<const std::string*> operator_names(const model::Frame* innermost);

// Whether a thread has asked PyTorch for the backward pass, and is waiting for that or running it.
bool is_in_backward_pass(const model::HostStack& stack);

// A comprehension counts as part of the function that it is written in.
const model::Frame& function_around(const model::Frame& frame);

}  // namespace clprof::symbols
