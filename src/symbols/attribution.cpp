#include "symbols/attribution.hpp"

#include <algorithm>
#include <utility>

#include "symbols/skipping.hpp"

namespace clprof::symbols {

using model::Frame;
using model::FrameKind;
using model::Site;

Attribution::Attribution(model::Model& model, const model::Process& process, std::span<Site* const> sites)
    : model_(model), process_(process), owners_(process), wrappers_(process) {
  find_launcher(sites);
  find_installed_program(sites);
  for (const Site* site : sites) {
    if (!site->stack || !log::is_command(site->kind)) continue;
    const Candidates found = candidates(site->stack);
    wrappers_.add(*site, found.own, found.library);
    if (!found.all.empty() && found.all[0]->kind == FrameKind::python)
      launching_packages_.insert(owners_.package_of(*found.all[0]));
  }
  wrappers_.judge();
  for (Site* site : sites) attribute(*site);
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
    calls_main |= *found.library.back()->function == "main";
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

void Attribution::attribute(Site& site) {
  const auto [all, own, library] = candidates(site.stack);
  const auto pick = [&](const Frames& frames) {
    return frames.empty() ? nullptr : frames[wrappers_.first_telling(site, frames)];
  };
  site.users_frame = site.unskipped_frame = pick(own);
  site.library_frame = site.unskipped_library_frame = pick(library);
  if (model_.skipped_packages.empty()) return;
  const auto first_kept = [&](const Frames& frames, const Frame* from) -> const Frame* {
    const auto kept = std::find_if(std::ranges::find(frames, from), frames.end(), [&](const Frame* frame) {
      return !is_skipped(*frame, model_.skipped_packages);
    });
    return kept != frames.end() ? *kept : nullptr;
  };
  const Frame* const kept = first_kept(own, site.users_frame);
  site.users_frame = kept ? kept : first_kept(all, site.users_frame);
  site.library_frame = first_kept(library, site.library_frame);
}

std::string Attribution::call_name(const Frame& frame) {
  const std::string_view file = *frame.file;
  if (file.starts_with("<frozen importlib")) return "import";
  const std::string_view module =
      file.starts_with("<frozen ") ? file.substr(8, file.size() - 9) : owners_.package_of(frame);
  return module.empty() ? *frame.function : std::string(module) + "." + *frame.function;
}

void Attribution::attribute(model::HostStack& stack) {
  if (!stack.innermost) return;
  Frames kept = candidates(stack.innermost).all;
  std::erase_if(kept, [&](const Frame* frame) { return is_skipped(*frame, model_.skipped_packages); });
  std::copy_if(kept.rbegin(), kept.rend(), std::back_inserter(stack.own_frames), [&](const Frame* frame) {
    return owners_.of(*frame) == Owner::program || is_own(*frame) ||
           launching_packages_.contains(owners_.package_of(*frame));
  });
  if (stack.own_frames.empty()) stack.own_frames.push_back(kept.empty() ? stack.innermost : kept[0]);
  // A wrapper that has no file, such as numpy's dispatcher, does not tell whose it is.
  const Frame* called = nullptr;
  for (const Frame* frame = stack.innermost; frame != stack.users_frame(); frame = frame->caller) {
    if (!called || !frame->file->starts_with('<') || frame->file->starts_with("<frozen ")) called = frame;
  }
  if (called) stack.library_call = model_.intern(call_name(*called));
}

void place_in_torch_model(model::Site& site) {
  for (const Frame* frame = site.stack; frame; frame = frame->caller) {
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

const Frame& function_around(const Frame& frame) {
  const Frame* outer = &frame;
  while ((*outer->function == "<genexpr>" || outer->function->ends_with("comp>")) && outer->caller &&
         outer->caller->file == outer->file && outer->caller->first_line <= outer->first_line)
    outer = outer->caller;
  return *outer;
}

}  // namespace clprof::symbols
