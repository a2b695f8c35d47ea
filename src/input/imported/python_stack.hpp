#pragma once

#include "input/imported/assembly.hpp"
#include "input/torch_modules.hpp"

namespace clprof::input {

// Makes the frames of a process's Python functions and PyTorch modules.
class PythonFrames {
 public:
  explicit PythonFrames(Assembly& assembly) : assembly_(assembly), modules_(assembly.model()) {}

  // The frame of a function or a module, called from `caller`. A function is on `line`, if that is not zero.
  const Frame* of(const Span& span, const Frame* caller, uint32_t line);
  // The innermost frame of a whole stack that is given as text.
  const Frame* of_stack(Text stack);

 private:
  const Frame* function(const Frame* caller, const std::string* name, const std::string* written_file,
                        uint32_t line, uint32_t first_line);
  const Frame* module(const std::string* name, const Frame* caller);

  Assembly& assembly_;
  TorchModules modules_;
  std::unordered_map<const std::string*, const std::string*> files_;  // by how they are written
  std::unordered_map<const std::string*, std::pair<const TorchModule*, const std::string*>> module_and_title_;
  std::unordered_map<Text, const Frame*> stacks_;
};

// The Python calls that one thread is inside.
class PythonStack {
 public:
  // Spans come outermost first.
  void open(const Span& span, PythonFrames& frames);
  Time next_end() const { return levels_.empty() ? kNoTime : levels_.back().span.end; }
  void close() { levels_.pop_back(); }

  // The innermost frame, with the modules among its callers or without.
  const Frame* with_modules() const { return levels_.empty() ? nullptr : levels_.back().with_modules; }
  const Frame* functions() const { return levels_.empty() ? nullptr : levels_.back().functions; }
  // The calls that began at `start` or later, as if `base` had made the first.
  const Frame* since(Time start, const Frame* base, PythonFrames& frames) const;

 private:
  struct Level {
    Span span;
    const Frame* with_modules = nullptr;
    const Frame* functions = nullptr;
    bool is_traced = false;  // it is a call of Python's, or inside one
  };

  // Gives an operator's level the open calls, on the lines that its own stack has for them.
  void take_lines(Level& level, const Frame* stated, PythonFrames& frames);

  std::vector<Level> levels_;
};

// "train.py(12): main", as PyTorch names a call of a Python function.
struct PythonCall {
  std::string_view file, function;
  uint32_t line = 0;

  static std::optional<PythonCall> from(std::string_view text);
};

}  // namespace clprof::input
