// A calling context tree, with the source's loops and conditions between each function and its lines.
#pragma once

#include <unordered_map>

#include "model/model.hpp"

namespace clprof::analysis {

struct Context {
  enum class Kind : uint8_t { root, function, loop, condition, line, event };

  Kind kind = Kind::root;
  bool has_source = false;   // so a repeat among its children is a loop of the source's
  bool is_periodic = false;  // of a condition
  uint32_t line = 0;         // in its function; zero if unknown
  uint32_t depth = 0;
  uint32_t ordinal = 0;  // among its siblings
  size_t index = 0;
  Context* parent = nullptr;
  // The first that came here. An event has its site in place of a frame.
  const model::Frame* frame = nullptr;
  const model::Site* site = nullptr;
  const model::Process* process = nullptr;
  std::vector<Context*> children;

  bool is_module() const { return kind == Kind::function && frame->module; }
  // Its child on the way to `inner`, or null if that does not lie below it.
  const Context* child_towards(const Context& inner) const;
  bool holds(const Context& inner) const { return &inner == this || child_towards(inner); }
  // This one, or else the nearest above it, that passes the test. Null if none does.
  const Context* nearest(auto&& test) const {
    const Context* each = this;
    while (each && !test(*each)) each = each->parent;
    return each;
  }
  const Context* nearest_loop() const {
    return nearest([](const Context& each) { return each.kind == Kind::loop; });
  }
  // Its frame, moved to its own line.
  model::Frame place() const;
};

// Frames of one function are one context whatever their process, and so are PyTorch's modules of one class.
// Operators are left out, as they belong to the event.
class ContextTree {
 public:
  ContextTree() : contexts_(1) {}

  // The line on which a stack ends; the root if it has none.
  Context& line_of(const model::Frame* innermost, const model::Process& process);
  // Sites with the same name and operators are one event. Numbers in the name of a range do not count.
  const Context& event(Context& line, const model::Site& site);

  const Context& root() const { return contexts_.front(); }
  const Context& operator[](size_t index) const { return contexts_[index]; }
  size_t size() const { return contexts_.size(); }

 private:
  using Key = std::tuple<const Context*, Context::Kind, const void*, const void*, uint32_t>;
  Context& child(Context& parent, const Context& fresh, const void* name, const void* detail,
                 uint32_t number);
  Context& enter(Context& caller, const model::Frame& frame, const model::Process& process);

  std::deque<Context> contexts_;
  std::map<Key, Context*> children_;
  std::unordered_map<const model::Frame*, Context*> of_frame_;
  std::set<std::string> range_names_;
};

}  // namespace clprof::analysis
