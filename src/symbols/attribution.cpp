#include "symbols/attribution.hpp"

#include <algorithm>
#include <utility>

#include "symbols/names.hpp"
#include "symbols/skipping.hpp"

namespace clprof::symbols {

using model::Frame;
using model::FrameKind;
using model::Site;

namespace {

const Frame* innermost_python(const Frame* frame) {
  while (frame && frame->kind != FrameKind::python) frame = frame->caller;
  return frame;
}

bool is_among(const Frame* frame, const auto& lines) {
  return frame && lines.contains({frame->file, frame->line});
}

bool is_importing(const Frame& frame) { return frame.file->starts_with("<frozen importlib"); }

// The innermost function below `outer` that was not inlined. Of the runtime, that is the one that was called,
// as `malloc` says more than a lock deep inside it.
const Frame* native_leaf(const Frame* frame, const Frame* outer) {
  const Frame* leaf = nullptr;
  for (; frame != outer && frame->kind == FrameKind::native; frame = frame->caller) {
    if (frame->is_inlined) continue;
    if (!is_runtime(*frame)) return leaf ? leaf : frame;
    leaf = frame;
  }
  return leaf;
}

// Past the C library, which starts every thread.
std::string_view outermost_library(const Frame* frame) {
  std::string_view library = model::file_name(*frame->binary);
  for (; frame; frame = frame->caller) {
    const std::string_view binary = model::file_name(*frame->binary);
    if (!binary.empty() && !binary.starts_with("libc.so") && !binary.starts_with("libstdc++"))
      library = binary;
  }
  return library;
}

// The lines of a native library below the user's, outermost first.
std::vector<const Frame*> native_library_lines(const Site& site) {
  std::vector<const Frame*> lines;
  const Frame* const own = site.unskipped_frame;
  for (const Frame* frame = own && own->kind == FrameKind::native ? site.stack : own; frame != own;
       frame = frame->caller) {
    if (frame->line != 0 && !is_runtime(*frame) && frame->file != own->file) lines.push_back(frame);
  }
  std::ranges::reverse(lines);
  return lines;
}

bool is_of_checkpoint(const Frame& frame) { return frame.file->ends_with("torch/utils/checkpoint.py"); }

}  // namespace

Attribution::Attribution(model::Model& model, const model::Process& process, std::span<Site* const> sites)
    : model_(model), process_(process), owners_(process), wrappers_(process), awaits_(process) {
  if (std::ranges::any_of(sites, [](const Site* site) { return innermost_python(site->stack); }))
    model.processes[process.index].is_python = true;
  find_launcher(sites);
  find_installed_program(sites);
  for (const Site* site : sites) {
    if (!site->stack || !log::is_command(site->kind)) continue;
    const Candidates found = candidates(site->stack);
    wrappers_.add(*site, found.own, found.library);
    if (found.all.empty() || found.all[0]->kind != FrameKind::python) continue;
    launching_packages_.insert(owners_.package_of(*found.all[0]));
    awaits_.add(found.own);
    // Where the log does not have a line, it may be in a loop.
    if (std::ranges::any_of(
            found.library, [&](const Frame* frame) { return !process.line_of(*frame) || is_in_loop(frame); }))
      driving_lines_.emplace(found.own[0]->file, found.own[0]->line);
  }
  wrappers_.judge();
  for (Site* site : sites) attribute(*site);
  find_hand_over(sites);
  find_native_hand_over(sites);
}

bool Attribution::is_own(const Frame& frame) {
  const Owner owner = owners_.of(frame);
  return owner == Owner::program
             ? frame.file != launcher_
             : owner == Owner::library && own_packages_.contains(owners_.package_of(frame));
}

Attribution::Candidates Attribution::candidates(const Frame* innermost) {
  Candidates found;
  bool has_python = false;
  for (const Frame* frame = innermost; frame; frame = frame->caller) {
    has_python |= frame->kind == FrameKind::python;
    if (frame->kind != FrameKind::python || owners_.of(*frame) == Owner::framework) continue;
    found.all.push_back(frame);
    if (is_own(*frame)) found.own.push_back(frame);
    if (found.own.empty()) found.library.push_back(frame);
  }
  if (!has_python) found.all = found.own = own_native_frames(innermost);
  if (found.own.empty()) found.own = std::exchange(found.library, {});
  return found;
}

// All work goes through one line of it, which hands over to a library for good: as in the commands that pip
// installs.
void Attribution::find_launcher(std::span<Site* const> sites) {
  const Frame* only = nullptr;
  bool calls_main = false;
  for (const Site* site : sites) {
    if (!log::is_command(site->kind)) continue;
    const Candidates found = candidates(site->stack);
    if (found.own.empty() || found.own[0]->kind != FrameKind::python || !is_own(*found.own[0])) continue;
    if (found.library.empty() || found.own.size() > 1 || (only && only->source() != found.own[0]->source()))
      return;
    only = found.own[0];
    calls_main |= bare_name(*found.library.back()) == "main";
  }
  const auto is_command = [](std::string_view file) {
    return !file.starts_with('<') && !file.ends_with(".py");
  };
  if (only && (calls_main || is_command(*only->file))) launcher_ = only->file;
}

// Where no code is the user's own, the program is the outermost package that all work does not funnel
// through.
void Attribution::find_installed_program(std::span<Site* const> sites) {
  std::map<std::string_view, std::set<std::string>> last_lines;
  std::set<std::vector<std::string_view>> chains;
  for (const Site* site : sites) {
    if (!log::is_command(site->kind)) continue;
    std::vector<std::string_view> chain;
    for (const Frame* frame : candidates(site->stack).all) {
      if (frame->kind != FrameKind::python || is_own(*frame)) return;
      const std::string_view package = owners_.package_of(*frame);
      if (frame->file == launcher_ || std::ranges::count(chain, package) != 0) continue;
      chain.push_back(package);
      last_lines[package].insert(frame->source());
    }
    if (!chain.empty()) chains.insert(std::move(chain));
  }
  for (const auto& chain : chains)
    own_packages_.insert(*std::find_if(chain.rbegin(), chain.rend() - 1, [&](std::string_view package) {
      return last_lines[package].size() > 1;
    }));
}

// A table by the user's lines would then have one row that matters. A call that warms up counts with the same
// call that follows it.
void Attribution::find_hand_over(std::span<Site* const> sites) {
  struct Call {
    size_t kernels = 0;
    std::set<Where> lines, library_lines;
    bool is_in_loop = false;
  };
  std::map<Where, Call> by_line;
  std::map<const std::string*, Call> by_function;
  size_t kernels = 0;
  for (const Site* site : sites) {
    const Frame *const own = site->unskipped_frame, *const inner = site->unskipped_library_frame;
    kernels += site->kind == model::Kind::kernel && own;
    if (site->kind != model::Kind::kernel || !inner) continue;
    const Frame* entry = inner;
    for (const Frame* frame = inner; frame && frame != own; frame = frame->caller) {
      if (frame->kind == FrameKind::python && !is_pass_through(*frame, process_)) entry = frame;
    }
    for (Call* call : {&by_line[{own->file, own->line}], &by_function[entry->function]}) {
      ++call->kernels;
      call->lines.emplace(own->file, own->line);
      call->library_lines.emplace(inner->file, inner->line);
      call->is_in_loop |= !process_.line_of(*own) || is_in_loop(own);
    }
  }
  const auto judge = [&](const Call& call) {
    if (call.kernels * 3 >= kernels * 2 && call.library_lines.size() > 1)
      hand_overs_.insert(call.lines.begin(), call.lines.end());
  };
  for (const auto& [line, call] : by_line) judge(call);
  for (const auto& [function, call] : by_function) {
    if (call.lines.size() == 2 && !call.is_in_loop) judge(call);
  }
  for (Site* site : sites) site->hands_over = is_among(site->unskipped_frame, hand_overs_);
}

// A header library's innermost line launches everything, so its telling lines are those at which the stacks
// part.
void Attribution::find_native_hand_over(std::span<Site* const> sites) {
  std::vector<Frames> paths;  // each from the user's line inwards
  for (const Site* site : sites) {
    if (site->kind != model::Kind::kernel || !site->unskipped_frame || process_.is_python) continue;
    Frames& path = paths.emplace_back(native_library_lines(*site));
    path.insert(path.begin(), site->unskipped_frame);
  }
  std::vector<Where> common;
  for (size_t depth = 0;; ++depth) {
    std::map<Where, std::vector<Frames>> by_line;
    for (Frames& path : paths) {
      if (path.size() > depth + 1) by_line[{path[depth]->file, path[depth]->line}].push_back(std::move(path));
    }
    const auto most =
        std::ranges::max_element(by_line, {}, [](const auto& each) { return each.second.size(); });
    if (most == by_line.end() || most->second.size() * 3 < paths.size() * 2) break;
    common.push_back(most->first);
    paths = std::move(most->second);
  }
  if (common.empty() || paths.size() < 2) return;
  hand_overs_.insert(common.front());
  funnels_.insert(common.begin() + 1, common.end());
  for (Site* site : sites) attribute(*site);
}

bool Attribution::is_in_loop(const Frame* frame) const {
  const model::SourceFile::Line* const line = process_.line_of(*frame);
  return line && std::ranges::count(line->blocks, log::Block::Kind::loop, &log::Block::kind) != 0;
}

bool Attribution::is_skipped(const Frame* frame) const {
  return symbols::is_skipped(*frame, model_.skipped_packages);
}

void Attribution::attribute(Site& site) {
  const auto [all, own, library] = candidates(site.stack);
  const auto pick = [&](const Frames& frames) {
    return frames.empty() ? nullptr : frames[wrappers_.first_telling(site, frames)];
  };
  site.users_frame = site.unskipped_frame = pick(own);
  site.library_frame = site.unskipped_library_frame = pick(library);
  site.hands_over = is_among(site.unskipped_frame, hand_overs_);
  if (const Frames lines = site.hands_over ? native_library_lines(site) : Frames(); !lines.empty()) {
    site.library_frame = *std::find_if(lines.begin(), lines.end() - 1,
                                       [&](const Frame* frame) { return !is_among(frame, funnels_); });
  }
  if (model_.skipped_packages.empty()) return;
  const auto first_kept = [&](const Frames& frames, const Frame* from) -> const Frame* {
    const auto kept = std::find_if(std::ranges::find(frames, from), frames.end(),
                                   [&](const Frame* frame) { return !is_skipped(frame); });
    return kept != frames.end() ? *kept : nullptr;
  };
  const Frame* const kept = first_kept(own, site.users_frame);
  site.users_frame = kept ? kept : first_kept(all, site.users_frame);
  if (!library.empty()) site.library_frame = first_kept(library, site.library_frame);
}

// A library that has the program's loop stands in for the program. One that the user's loop calls is one
// call.
void Attribution::find_own_frames(model::HostStack& stack, const Frame* innermost) {
  Frames kept = innermost_python(innermost) ? candidates(innermost).all : Frames();
  std::erase_if(kept, [&](const Frame* frame) { return is_skipped(frame); });
  bool library_drives = true, has_loop = false;
  for (auto each = kept.rbegin(); each != kept.rend(); ++each) {
    const Frame& frame = **each;
    if (owners_.of(frame) == Owner::program || is_own(frame)) {
      has_loop |= is_in_loop(&frame);
      library_drives =
          frame.file == launcher_ || (!has_loop && driving_lines_.contains({frame.file, frame.line}));
    } else if (!library_drives || !launching_packages_.contains(owners_.package_of(frame))) {
      continue;
    }
    if (!is_pass_through(frame, process_)) stack.own_frames.push_back(&frame);
  }
  const Frames native = own_sampled_frames(innermost);
  std::copy_if(native.rbegin(), native.rend(), std::back_inserter(stack.own_frames),
               [&](const Frame* frame) { return !is_skipped(frame); });
  if (const Frame* const last_resort = kept.empty() ? innermost_python(innermost) : kept[0];
      stack.own_frames.empty() && last_resort)
    stack.own_frames.push_back(last_resort);
}

void Attribution::name_python_call(model::HostStack& stack) {
  const Frame *called = nullptr, *innermost = nullptr, *inside_call = nullptr;
  for (const Frame* frame = stack.innermost; frame != stack.users_frame(); frame = frame->caller) {
    if (frame->kind != FrameKind::python || is_named_like_a_wrapper(*frame)) continue;
    if (!innermost) innermost = &function_around(*frame);
    // A wrapper that has no file, such as numpy's dispatcher, does not tell whose it is.
    const bool has_owner = !frame->file->starts_with('<') || frame->file->starts_with("<frozen ");
    if (called && (!has_owner || is_pass_through(*frame, process_))) continue;
    if (called && !is_importing(*called)) inside_call = called;
    called = frame;
  }
  const Frame* const native = native_leaf(stack.innermost, stack.users_frame());
  if (native && !is_runtime(*native)) stack.leaf = native;
  if (!called) return;
  if (is_importing(*called)) {
    const std::string_view package = inside_call ? owners_.package_of(*inside_call) : "";
    stack.library_call = model_.intern(package.empty() ? "import" : "import " + std::string(package));
    stack.leaf = nullptr;
    return;
  }
  const std::string_view file = *called->file;
  const std::string_view module =
      file.starts_with("<frozen ") ? file.substr(8, file.size() - 9) : owners_.package_of(*called);
  stack.library_call =
      model_.intern(module.empty() ? *called->function : std::string(module) + "." + *called->function);
  if (!stack.leaf && innermost->depth > called->depth) stack.leaf = innermost;
}

// A thread with no code of the user's, such as a driver's, is known by its library.
void Attribution::name_native_call(model::HostStack& stack) {
  const Frame* const own = stack.users_frame();
  const Frame* const leaf = native_leaf(stack.innermost, own);
  if (!own) {
    if (const std::string_view library = outermost_library(stack.innermost); !library.empty())
      stack.library_call = model_.intern(std::string(library));
    if (leaf && !is_runtime(*leaf)) stack.leaf = leaf;
    return;
  }
  const Frame* called = nullptr;
  bool is_part_of_line = true;  // as the inlined accessors of the standard library are
  for (const Frame* frame = stack.innermost; frame != own; frame = frame->caller) {
    called = frame;
    is_part_of_line &= frame->is_inlined && is_runtime(*frame);
  }
  if (is_part_of_line) return;
  stack.library_call = model_.intern(plain_name(*called));
  if (leaf != called) stack.leaf = leaf;
}

// The stack shows only the line that started the event loop, which is not what waits.
void Attribution::name_await(model::HostStack& stack) {
  const Frame* const starter = stack.users_frame();
  stack.is_awaiting = true;
  stack.library_call = model_.intern("await");
  stack.own_frames.clear();
  if (const Frame* const await = awaits_.only_one_below(*starter, model_)) find_own_frames(stack, await);
}

void Attribution::attribute(model::HostStack& stack) {
  if (!stack.innermost) return;
  find_own_frames(stack, stack.innermost);
  const Frame* const own = stack.users_frame();
  if (!own || own->kind == FrameKind::native) {
    name_native_call(stack);
  } else if (is_idle_event_loop(*innermost_python(stack.innermost))) {
    name_await(stack);
  } else {
    name_python_call(stack);
  }
}

const std::string& recomputation() {
  static const std::string kName = "recomputation";
  return kName;
}

// Megatron, DeepSpeed and others have checkpoints of their own. Those call modules from the backward pass, or
// say what they are in their node's name.
void name_recomputation(Frame& frame) {
  const bool is_node = frame.kind == FrameKind::operation && frame.caller &&
                       frame.caller->kind != FrameKind::operation &&
                       frame.function->find(':') == std::string::npos;
  if (!is_node) return;
  bool runs_forward = false;
  const Frame* turn = frame.caller;
  for (; turn && turn->kind != FrameKind::backward; turn = turn->caller)
    runs_forward |= turn->module || is_of_checkpoint(*turn);
  if (!turn) return;
  // Outside its Python code, a node only sums gradients. A trace with no Python stacks does not show that.
  const bool may_be_in_its_code = turn != frame.caller || !innermost_python(turn);
  if (runs_forward || (may_be_in_its_code && frame.function->find("Checkpoint") != std::string::npos))
    frame.function = &recomputation();
}

void place_in_torch_model(model::Site& site) {
  bool seeks_checkpoint = false;
  for (const Frame* frame = site.stack; frame; frame = frame->caller) {
    site.is_recomputation |= !site.backward && frame->function == &recomputation();
    // Work that is in no module of its own belongs to the checkpoint's caller, and not to the node's module.
    if (frame->kind == FrameKind::backward && !site.backward)
      seeks_checkpoint = site.is_recomputation && !site.module;
    if (seeks_checkpoint && is_of_checkpoint(*frame)) site.module = nullptr, seeks_checkpoint = false;
    if (!site.module) site.module = frame->module;
    if (!site.shapes) site.shapes = frame->shapes;
    if (site.flops == 0) site.flops = frame->flops;
    if (!site.backward && frame->kind == FrameKind::backward) site.backward = frame;
  }
}

std::vector<const std::string*> operator_names(const Frame* innermost) {
  std::vector<const std::string*> names;
  for (const Frame* frame = innermost; frame; frame = frame->caller) {
    if (frame->kind == FrameKind::operation) names.push_back(frame->function);
  }
  std::ranges::reverse(names);
  return names;
}

bool is_in_backward_pass(const model::HostStack& stack) {
  const Frame* const frame = innermost_python(stack.innermost);
  return frame && frame->file->find("torch/autograd/") != std::string::npos &&
         (bare_name(*frame).ends_with("backward") || bare_name(*frame) == "grad");
}

const Frame& function_around(const Frame& frame) {
  const Frame* outer = &frame;
  while ((outer->function->ends_with("<genexpr>") || outer->function->ends_with("comp>")) && outer->caller &&
         outer->caller->file == outer->file && outer->caller->first_line <= outer->first_line)
    outer = outer->caller;
  return *outer;
}

}  // namespace clprof::symbols
