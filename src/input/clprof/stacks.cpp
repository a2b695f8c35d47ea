#include "input/clprof/stacks.hpp"

#include <fmt/core.h>

#include "log/fields.hpp"

namespace clprof::input {
namespace {

// A job's ranks run the same binaries, whose debug information is too slow to read again for each log.
std::vector<symbols::Symbols::Place> places_at(const symbols::Binary& binary, const symbols::Symbols& symbols,
                                               uint64_t address) {
  static std::map<std::string, std::map<uint64_t, std::vector<symbols::Symbols::Place>>> known;
  if (!symbols.problem().empty()) return symbols.at(address);
  const auto& [path, build_id, file_size, modified] = binary;
  const std::string identity = fmt::format("{} {} {} {}", file_size, modified, build_id, path);
  const auto [entry, is_new] = known[identity].try_emplace(address);
  if (is_new) entry->second = symbols.at(address);
  return entry->second;
}

}  // namespace

void LogStacks::define(const log::ModuleRecord& record) {
  modules_[record.id] = {
      {std::string(record.path), std::string(record.build_id), record.file_size, record.modified}};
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
  return add(fresh);
}

LogStacks::Known LogStacks::find(uint32_t id) {
  const Known* const known = by_id_.get(id);
  return known ? *known : Known();
}

const Frame* LogStacks::add(Frame frame) {
  if (frame.caller && frame.caller->depth == kMaxDepth) frame.caller = nullptr;
  frame.depth = frame.caller ? frame.caller->depth + 1 : 1;
  return &model_.frames.emplace_back(frame);
}

const Frame* LogStacks::add_native(const Frame* caller, const log::FrameRecord& record) {
  Module& module = modules_[record.module];
  const std::string& path = module.binary.path;
  if (!module.symbols) {
    module.symbols = std::make_unique<symbols::Symbols>(module.binary);
    if (const std::string& problem = module.symbols->problem(); !problem.empty() && path.starts_with('/')) {
      notices_.push_back(fmt::format("{} {}, so its frames have no names or lines", path, problem));
    }
  }
  const auto [entry, is_new] = module.places.try_emplace(record.address);
  auto& places = entry->second;
  if (is_new) places = places_at(module.binary, *module.symbols, record.address);
  if (places.empty()) places.emplace_back();
  for (const auto& [function, file, line, first_line] : places) {
    caller = add({.caller = caller,
                  .kind = FrameKind::native,
                  .function = model_.intern(
                      function.empty() ? fmt::format("{}+{:#x}", file_name(path), record.address) : function),
                  .file = model_.intern(file),
                  .binary = model_.intern(path),
                  .line = file.empty() ? 0 : line,
                  .first_line = first_line});
  }
  return caller;
}

void LogStacks::finish() { modules_.clear(); }

}  // namespace clprof::input
