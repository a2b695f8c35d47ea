// Whose code a frame is.
#pragma once

#include <unordered_map>

#include "model/model.hpp"

namespace clprof::symbols {

// A framework is the way to the GPU, or the language's own library. Its lines are never the answer.
enum class Owner : uint8_t { framework, library, program };

class Owners {
 public:
  explicit Owners(const model::Process& process) : process_(process) {}

  // Of a Python frame. Code with no file goes with what has generated it.
  Owner of(const model::Frame& frame);
  // The outermost package or the module that a Python frame is in, such as "numpy".
  std::string_view package_of(const model::Frame& frame);

 private:
  struct File {
    std::string package;
    Owner owner = Owner::program;
  };
  const File& file(const std::string* path);
  const File& file_of(const model::Frame& frame);

  const model::Process& process_;
  std::unordered_map<const std::string*, File> files_;
};

// A frame's line for a sentence or a narrow column: "solver.py:12", or with its package,
// "transformers/.../modeling_llama.py:150". Empty if it has none.
std::string short_source(const model::Frame& frame, const model::Process& process);

// Whether a Python frame only hands its call on, as a decorator, a hook or a generated binding does.
bool is_pass_through(const model::Frame& frame, const model::Process& process);

// The same by its function's name alone, which then means nothing to a user.
bool is_named_like_a_wrapper(const model::Frame& frame);

// The frame that stands for a site in a table by line or by function. Null if it has none.
inline const model::Frame* frame_in_tables(const model::Site& site) {
  return site.hands_over && site.library_frame ? site.library_frame : site.users_frame;
}

// Whether a process is known to be no Python program.
bool is_native(const model::Process& process);

// "forward" for "Encoder.forward".
inline std::string_view bare_name(const model::Frame& frame) {
  const std::string_view name = *frame.function;
  return name.substr(name.rfind('.') + 1);
}

// The native frames that may be the user's, innermost first. None if they are an interpreter's.
std::vector<const model::Frame*> own_native_frames(const model::Frame* innermost);
// Likewise for a sample, which may be deep in any library. Below Python, they are those of an extension.
std::vector<const model::Frame*> own_sampled_frames(const model::Frame* innermost);
// Whether a native frame is of the language's own library, of an interpreter, or of the way to the GPU.
bool is_runtime(const model::Frame& frame);

}  // namespace clprof::symbols
