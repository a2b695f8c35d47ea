#include "analysis/places.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cstring>

#include "support/text.hpp"
#include "symbols/names.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kLongestName = 60;

bool is_named_after_waiting(const std::string& function) {
  return std::ranges::any_of(std::array{"wait", "sync", "finish", "block_until"},
                             [&](const char* word) { return strcasestr(function.c_str(), word) != nullptr; });
}

// The library is compiled into the program, and is known by its namespace.
std::optional<HiddenWait> wait_in_headers(const model::Site& site) {
  const std::vector<const model::Frame*> own = symbols::own_native_frames(site.stack);
  const model::Frame *entry = nullptr, *waiting = nullptr;
  for (const model::Frame* frame = site.stack; !own.empty() && frame != own[0]; frame = frame->caller) {
    if (frame->kind != model::FrameKind::native || frame->line == 0 || symbols::is_runtime(*frame)) continue;
    entry = frame;
    if (!waiting) waiting = frame;
  }
  const std::string name = entry ? printable(symbols::plain_name(*entry)) : "";
  if (name.find("::") == std::string::npos || is_named_after_waiting(name)) return std::nullopt;
  return HiddenWait{
      name.substr(0, name.find("::")), name,
      printable(fmt::format("{} ({})", symbols::plain_name(*waiting), model::file_name(waiting->source())))};
}

}  // namespace

const Place& Places::find(const model::Site& site) {
  for (const model::Frame* frame = site.stack; frame && calling_frames_.insert(frame).second;
       frame = frame->caller)
    calling_lines_.emplace(frame->file, frame->line);
  std::string source = site.source_line();
  const std::string operation = source.empty() && site.operators
                                    ? site.operators->substr(0, site.operators->find(model::kNesting))
                                    : "";
  const std::string key = !source.empty()      ? source
                          : !operation.empty() ? "\n" + operation
                                               : "\n" + *site.call + "\n" + *site.name;
  const auto [entry, is_new] = all_.try_emplace(key);
  if (is_new) {
    std::string label = !source.empty()      ? symbols::short_source(*site.users_frame, *site.process)
                        : !operation.empty() ? ellipsized(printable(operation), kLongestName)
                                             : short_name(site);
    entry->second = {all_.size(),      std::move(source), std::move(label),
                     site.users_frame, site.process,      !operation.empty()};
  }
  return entry->second;
}

const Place* Places::of(const model::Frame* frame, const model::Process& process) {
  if (!frame || frame->line == 0) return nullptr;
  return &find({.process = &process, .users_frame = frame});
}

std::string short_name(const model::Site& site) {
  if (site.kind != model::Kind::kernel && !site.call->empty())
    return ellipsized(printable(*site.call), kLongestName);
  return printable(site.brief_name());
}

// A copy that the GPU's framework makes is what the line is for, as is a function that is named after
// waiting.
std::optional<HiddenWait> hidden_wait(const model::Site& site) {
  if (site.unskipped_frame && site.unskipped_frame->kind == model::FrameKind::native && !site.operators)
    return wait_in_headers(site);
  if (!site.unskipped_frame || (site.kind != model::Kind::sync && !site.unskipped_library_frame))
    return std::nullopt;
  symbols::Owners owners(*site.process);
  const model::Frame *entry = nullptr, *waiting = nullptr;
  for (const model::Frame* frame = site.stack; frame && frame != site.unskipped_frame;
       frame = frame->caller) {
    const bool is_python = frame->kind == model::FrameKind::python && !frame->file->starts_with('<');
    if (is_python && owners.of(*frame) == symbols::Owner::program) break;
    if (!is_python && (frame->kind != model::FrameKind::operation ||
                       site.unskipped_frame->kind != model::FrameKind::native))
      continue;
    if (is_python && (symbols::is_named_like_a_wrapper(*frame) ||
                      (entry && symbols::is_pass_through(*frame, *site.process))))
      continue;
    entry = frame;
    if (!waiting) waiting = frame;
  }
  if (!entry || is_named_after_waiting(*entry->function)) return std::nullopt;
  const auto package = [&](const model::Frame& frame) {
    return printable(frame.line != 0 ? owners.package_of(frame) : *frame.function);
  };
  const std::string where = waiting->line == 0
                                ? printable(*waiting->function)
                                : printable(fmt::format("{}'s {} ({})", package(*waiting), *waiting->function,
                                                        model::file_name(waiting->source())));
  return HiddenWait{package(*entry), printable(*entry->function), where};
}

}  // namespace clprof::analysis
