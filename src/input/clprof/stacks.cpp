#include "input/clprof/stacks.hpp"

#include <fmt/core.h>

#include "log/fields.hpp"
#include "symbols/attribution.hpp"

namespace clprof::input {
namespace {

void name_after_cell(Frame& frame, const std::string* name) {
  if (name != frame.file && (*frame.function == "<module>" || frame.function == frame.file))
    frame.function = name;
  frame.file = name;
}

}  // namespace

void LogStacks::define(const log::ModuleRecord& record) {
  Module& module = modules_[record.id];
  module.binary = binary_of(record);
  module.symbols.reset();
}

void LogStacks::define(const log::NamedAddressRecord& record) {
  modules_[record.module].places[record.address].push_back(
      {std::string(record.function), std::string(record.file), record.line, record.first_line});
}

void LogStacks::define(const log::FrameRecord& record, const Texts& text) {
  const Known caller = find(record.parent);
  log::FrameRecord fields = record;
  fields.id = 0;
  fields.parent = caller.first_id;
  const auto [entry, is_new] = by_fields_.try_emplace(log::encoded_fields(fields));
  if (is_new) {
    entry->second = {record.id, record.kind == FrameKind::native ? add_native(caller.frame, record)
                                                                 : add_named(caller.frame, record, text)};
  }
  by_id_.set(record.id, &entry->second);
}

const Frame* LogStacks::add_named(const Frame* caller, const log::FrameRecord& record, const Texts& text) {
  Frame fresh{.caller = caller,
              .kind = record.kind,
              .sleep = record.sleep,
              .function = text(record.function),
              .file = text(record.file),
              .binary = model_.intern(""),
              .line = record.line,
              .first_line = record.first_line,
              .thread = record.thread,
              .shapes = record.shapes != 0 ? text(record.shapes) : nullptr,
              .flops = record.flops};
  if (record.kind == FrameKind::torch_module) {
    fresh.module = torch_modules_.find(text(record.model), fresh.function, text(record.class_name));
    const std::string*& title = titles_[fresh.module];
    if (!title) title = names_.kept(fresh.module->title());
    fresh.function = title;
  }
  symbols::name_recomputation(fresh);
  if (!log::is_cell_path(*fresh.file)) return add(fresh);
  Cell& cell = cells_.try_emplace(fresh.file, Cell{fresh.file}).first->second;
  name_after_cell(fresh, cell.name);
  return cell.frames.emplace_back(add(fresh));
}

const std::string* LogStacks::rename_cell(const std::string* path, const std::string* name) {
  Cell& cell = cells_.try_emplace(path, Cell{path}).first->second;
  for (Frame* frame : cell.frames) name_after_cell(*frame, name);
  return std::exchange(cell.name, name);
}

LogStacks::Known LogStacks::find(uint32_t id) {
  const Known* const known = by_id_.get(id);
  return known ? *known : Known();
}

Frame* LogStacks::add(Frame frame) {
  if (frame.caller && frame.caller->depth == kMaxDepth) frame.caller = nullptr;
  frame.depth = frame.caller ? frame.caller->depth + 1 : 1;
  return &model_.frames.emplace_back(frame);
}

const Frame* LogStacks::add_native(const Frame* caller, const log::FrameRecord& record) {
  Module& module = modules_[record.module];
  const std::string& path = module.binary.path;
  const auto [entry, is_new] = module.places.try_emplace(record.address);
  if (is_new && !module.symbols) {
    module.symbols = std::make_unique<symbols::Symbols>(module.binary);
    if (const std::string& problem = module.symbols->problem(); !problem.empty() && path.starts_with('/'))
      problems_[model_.intern(path)] = problem;
  }
  auto& places = entry->second;
  if (is_new) places = module.symbols->at(record.address);
  if (places.empty()) places.emplace_back();
  bool is_inlined = false;
  for (const auto& [function, file, line, first_line] : places) {
    caller = add({.caller = caller,
                  .kind = FrameKind::native,
                  .is_inlined = std::exchange(is_inlined, true),
                  .sleep = record.sleep,
                  .function = model_.intern(
                      function.empty() ? fmt::format("{}+{:#x}", file_name(path), record.address) : function),
                  .file = model_.intern(file),
                  .binary = model_.intern(path),
                  .line = file.empty() ? 0 : line,
                  .first_line = first_line});
  }
  return caller;
}

void LogStacks::note_call(const Frame* stack) {
  for (const Frame* frame = stack; frame && !problems_.empty(); frame = frame->caller) {
    if (const auto problem = problems_.extract(frame->binary))
      notices_.push_back(
          fmt::format("{} {}, so its frames have no names or lines", *frame->binary, problem.mapped()));
  }
}

void LogStacks::finish() { modules_.clear(); }

}  // namespace clprof::input
