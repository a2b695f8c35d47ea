#include "analysis/loops/context_tree.hpp"

#include "symbols/source_text.hpp"

namespace clprof::analysis {

const Context* Context::child_towards(const Context& inner) const {
  const Context* const child = inner.nearest([&](const Context& each) { return each.depth <= depth + 1; });
  return child->parent == this ? child : nullptr;
}

model::Frame Context::place() const {
  model::Frame moved = *frame;
  moved.line = line;
  return moved;
}

Context& ContextTree::child(Context& parent, const Context& fresh, const void* name, const void* detail,
                            uint32_t number) {
  Context*& known = children_[{&parent, fresh.kind, name, detail, number}];
  if (known) return *known;
  known = &contexts_.emplace_back(fresh);
  known->parent = &parent;
  known->depth = parent.depth + 1;
  known->index = contexts_.size() - 1;
  known->ordinal = static_cast<uint32_t>(parent.children.size());
  return *parent.children.emplace_back(known);
}

Context& ContextTree::enter(Context& caller, const model::Frame& frame, const model::Process& process) {
  if (frame.kind == model::FrameKind::operation) return caller;
  Context fresh{
      .kind = Context::Kind::function, .line = frame.first_line, .frame = &frame, .process = &process};
  Context* inner = &child(caller, fresh, frame.module ? frame.module->class_name : frame.function,
                          frame.kind == model::FrameKind::python ? frame.file : nullptr, frame.first_line);
  if (frame.line == 0) return *inner;

  const std::optional<std::vector<log::Block>> blocks = symbols::blocks_around(frame, process);
  inner->has_source |= fresh.has_source = blocks.has_value();
  for (const auto& [line, kind] : blocks.value_or(std::vector<log::Block>())) {
    if (kind == log::Block::Kind::function) continue;
    fresh.kind = kind == log::Block::Kind::loop ? Context::Kind::loop : Context::Kind::condition;
    fresh.is_periodic = kind == log::Block::Kind::periodic;
    fresh.line = line;
    inner = &child(*inner, fresh, nullptr, nullptr, line);
  }
  // What a line calls may loop unseen.
  return child(*inner,
               {.kind = Context::Kind::line, .line = frame.line, .frame = &frame, .process = &process},
               nullptr, nullptr, frame.line);
}

Context& ContextTree::line_of(const model::Frame* innermost, const model::Process& process) {
  std::vector<const model::Frame*> unknown;
  const model::Frame* frame = innermost;
  for (; frame && !of_frame_.contains(frame); frame = frame->caller) unknown.push_back(frame);
  Context* context = frame ? of_frame_[frame] : &contexts_.front();
  for (; !unknown.empty(); unknown.pop_back())
    context = of_frame_[unknown.back()] = &enter(*context, *unknown.back(), process);
  return *context;
}

const Context& ContextTree::event(Context& line, const model::Site& site) {
  const std::string* name = site.name;
  if (site.kind == model::Kind::range) {
    std::string letters = *name;
    std::erase_if(letters, [](char letter) { return letter >= '0' && letter <= '9'; });
    name = &*range_names_.insert(std::move(letters)).first;
  }
  return child(line, {.kind = Context::Kind::event, .site = &site, .process = site.process}, name,
               site.operators, static_cast<uint32_t>(site.kind));
}

}  // namespace clprof::analysis
