#include "symbols/host_stacks.hpp"

#include <algorithm>

#include "symbols/attribution.hpp"

namespace clprof::symbols {
namespace {

using model::Frame;

// "numpy" for "numpy/lib/io.py", and "json" for "json.py".
std::string_view first_name(std::string_view path) { return path.substr(0, path.find_first_of("/.")); }

std::string library_call(const Frame& frame) {
  const std::string_view file = *frame.file;
  if (file.starts_with("<frozen importlib")) return "import";
  std::string_view module = package_of(file);
  if (const size_t python = file.rfind("/python3"); module.empty() && python != std::string_view::npos)
    module = first_name(file.substr(file.find('/', python + 1) + 1));
  if (file.starts_with("<frozen ")) module = file.substr(8, file.size() - 9);
  if (module.empty() && !file.starts_with('<')) module = first_name(model::file_name(file));
  return module.empty() ? *frame.function : std::string(module) + "." + *frame.function;
}

}  // namespace

std::string_view package_of(std::string_view file) {
  constexpr std::string_view kPackages = "-packages/";
  const size_t at = file.rfind(kPackages);
  return at != std::string_view::npos ? first_name(file.substr(at + kPackages.size())) : "";
}

void attribute(model::HostStack& stack, const std::set<std::string_view>& own_packages, model::Model& model) {
  if (!stack.innermost) return;
  const Frame* const nearest = users_frame(stack.innermost, model.skipped_packages);
  for (const Frame* frame = nearest; frame; frame = users_frame(frame->caller, model.skipped_packages)) {
    // Code that a package has generated goes with the package.
    const Frame* source = frame;
    while (source->file->starts_with('<') && source->caller) source = source->caller;
    const std::string_view package = package_of(*source->file);
    const bool is_generated = source != frame && *frame->function != "<module>" &&
                              !source->file->starts_with('<') &&
                              users_frame(source, model.skipped_packages) != source;
    if ((package.empty() || own_packages.contains(package)) && !is_generated)
      stack.own_frames.push_back(frame);
  }
  if (stack.own_frames.empty()) stack.own_frames.push_back(nearest ? nearest : stack.innermost);
  std::ranges::reverse(stack.own_frames);
  // A wrapper that has no file, such as numpy's dispatcher, does not tell whose it is.
  const Frame* called = nullptr;
  for (const Frame* frame = stack.innermost; frame != stack.users_frame(); frame = frame->caller) {
    if (!called || !frame->file->starts_with('<') || frame->file->starts_with("<frozen ")) called = frame;
  }
  if (called) stack.library_call = model.intern(library_call(*called));
}

const Frame& function_around(const Frame& frame) {
  const Frame* outer = &frame;
  while ((*outer->function == "<genexpr>" || outer->function->ends_with("comp>")) && outer->caller &&
         outer->caller->file == outer->file && outer->caller->first_line <= outer->first_line)
    outer = outer->caller;
  return *outer;
}

}  // namespace clprof::symbols
