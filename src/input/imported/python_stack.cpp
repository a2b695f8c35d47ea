#include "input/imported/python_stack.hpp"

#include <algorithm>
#include <charconv>

#include "settings/ascii.hpp"

namespace clprof::input {
namespace {

// PyTorch cuts the folders of sys.path off its paths, so only the name tells the standard library from the
// program.
bool is_standard_module(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>({"_collections_abc",
                                                           "_weakrefset",
                                                           "abc",
                                                           "argparse",
                                                           "ast",
                                                           "asyncio",
                                                           "codecs",
                                                           "collections",
                                                           "concurrent",
                                                           "contextlib",
                                                           "copy",
                                                           "copyreg",
                                                           "ctypes",
                                                           "dataclasses",
                                                           "encodings",
                                                           "enum",
                                                           "functools",
                                                           "genericpath",
                                                           "gzip",
                                                           "hashlib",
                                                           "hmac",
                                                           "importlib",
                                                           "inspect",
                                                           "json",
                                                           "linecache",
                                                           "logging",
                                                           "multiprocessing",
                                                           "os",
                                                           "pathlib",
                                                           "pickle",
                                                           "posixpath",
                                                           "queue",
                                                           "random",
                                                           "re",
                                                           "runpy",
                                                           "selectors",
                                                           "socket",
                                                           "subprocess",
                                                           "threading",
                                                           "traceback",
                                                           "types",
                                                           "typing",
                                                           "unittest",
                                                           "warnings",
                                                           "weakref",
                                                           "zipfile"});
  return std::ranges::count(kNames, name) != 0;
}

// Kineto has written Windows' paths with bare backslashes, so JSON took the "\n" of "torch\nn" for a newline.
// Other text may stand in the place of a file, such as the source that was given to exec().
std::string with_slashes(std::string_view file) {
  constexpr std::string_view kControls = "\b\f\n\r\t", kLetters = "bfnrt";
  if (!file.ends_with(".py")) return std::string(file);
  std::string path;
  for (const char letter : file) {
    const size_t control = kControls.find(letter);
    if (letter == '\\' || control != std::string_view::npos) path += '/';
    if (letter != '\\') path += control != std::string_view::npos ? kLetters[control] : letter;
  }
  return path;
}

}  // namespace

std::optional<PythonCall> PythonCall::from(std::string_view text) {
  const size_t close = text.rfind("):"), open = text.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return std::nullopt;
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const std::string_view function = text.substr(close + 2);
  PythonCall call{
      settings::trimmed(text.substr(0, open)),
      settings::trimmed(function.substr(function.starts_with(kNoBreakSpace) ? kNoBreakSpace.size() : 0))};
  std::from_chars(text.data() + open + 1, text.data() + close, call.line);
  return call;
}

const Frame* PythonFrames::function(const Frame* caller, const std::string* name,
                                    const std::string* written_file, uint32_t line, uint32_t first_line) {
  const std::string*& file = files_[written_file];
  if (!file) {
    file = assembly_.model().intern(with_slashes(*written_file));
    const std::string package = file->substr(0, file->find_first_of("/."));
    if (is_standard_module(package))
      assembly_.process().source_files[file] = {package, Origin::standard_library};
  }
  return assembly_.frame({.caller = caller,
                          .kind = FrameKind::python,
                          .function = name,
                          .file = file,
                          .line = line,
                          .first_line = first_line});
}

// A trace names a module by its class and a number, as "Linear_3". Its path is that of its first call.
const Frame* PythonFrames::module(const std::string* name, const Frame* caller) {
  auto& [module, title] = module_and_title_[name];
  if (!module) {
    const Frame* outer = caller;
    while (outer && !outer->module) outer = outer->caller;
    const TorchModule* const parent = outer ? outer->module : nullptr;
    DerivedNames& names = assembly_.names();
    module = modules_.find(parent ? parent->model->name : name,
                           names.kept(!parent                 ? ""
                                      : parent->path->empty() ? *name
                                                              : *parent->path + "." + *name),
                           names.kept(name->substr(0, name->rfind('_'))));
    title = names.kept(module->title());
  }
  return assembly_.frame(
      {.caller = caller, .kind = FrameKind::torch_module, .function = title, .module = module});
}

const Frame* PythonFrames::of(const Span& span, const Frame* caller, uint32_t line) {
  if (span.role == Span::Role::module) return module(assembly_.text(span.name), caller);
  if (span.role != Span::Role::function) return caller;
  return function(caller, assembly_.text(span.name), assembly_.text(span.detail),
                  line != 0 ? line : span.number, span.number);
}

const Frame* PythonFrames::of_stack(Text stack) {
  const auto [entry, is_new] = stacks_.try_emplace(stack);
  for (std::string_view left = is_new ? std::string_view(*assembly_.text(stack)) : ""; !left.empty();) {
    const size_t start = left.rfind(';') + 1;
    if (const auto call = PythonCall::from(left.substr(start))) {
      entry->second = function(entry->second, assembly_.model().intern(std::string(call->function)),
                               assembly_.model().intern(std::string(call->file)), call->line, 0);
    }
    left = left.substr(0, start - (start != 0));
  }
  return entry->second;
}

void PythonStack::open(const Span& span, PythonFrames& frames) {
  constexpr size_t kDeepest = 2048;
  if (levels_.size() == kDeepest) return;
  Level level{span, with_modules(), functions()};
  level.span.end = std::min(span.end, next_end());
  level.is_traced = span.is_python() || (!levels_.empty() && levels_.back().is_traced);
  if (!span.is_python()) {
    const Frame* const stated = frames.of_stack(span.stack);
    if (!level.is_traced) {
      level.with_modules = level.functions = stated;
    } else if (levels_.back().span.is_python()) {
      take_lines(level, stated, frames);
    }
    return levels_.push_back(level);
  }
  if (span.callers_line != 0 && !levels_.empty() && levels_.back().span.role == Span::Role::function) {
    const Span& caller = levels_.back().span;
    level.with_modules = frames.of(caller, level.with_modules->caller, span.callers_line);
    level.functions = frames.of(caller, level.functions->caller, span.callers_line);
  }
  level.with_modules = frames.of(span, level.with_modules, 0);
  if (span.role == Span::Role::function) level.functions = frames.of(span, level.functions, 0);
  levels_.push_back(level);
}

// A caller stays on its line for as long as its call is open, so later spans inside that call have it too.
void PythonStack::take_lines(Level& level, const Frame* stated, PythonFrames& frames) {
  std::vector<const Frame*> all;
  for (; stated; stated = stated->caller) all.push_back(stated);
  auto next = all.rbegin();
  level.with_modules = level.functions = nullptr;
  for (auto open = levels_.begin(); open != levels_.end(); ++open) {
    const Span& span = open->span;
    uint32_t& line = (open + 1 != levels_.end() ? open[1] : level).span.callers_line;
    if (span.role == Span::Role::function) {
      open->functions = frames.of(span, level.functions, 0);
      // Only the traced paths are cut short. A few of the stated frames may not have been traced.
      const auto last = next + std::min<ptrdiff_t>(all.rend() - next, 16);
      const auto same = std::find_if(next, last, [&](const Frame* each) {
        return each->function == open->functions->function && each->file->ends_with(*open->functions->file);
      });
      if (same != last) next = same + 1;
      if (same != last && line == 0) line = (*same)->line;
      level.functions = frames.of(span, level.functions, line);
    } else {
      open->functions = level.functions;
    }
    open->with_modules = frames.of(span, level.with_modules, 0);
    level.with_modules = frames.of(span, level.with_modules, line);
  }
}

const Frame* PythonStack::since(Time start, const Frame* base, PythonFrames& frames) const {
  const auto first =
      std::ranges::lower_bound(levels_, start, {}, [](const Level& each) { return each.span.start; });
  for (auto level = first; level != levels_.end(); ++level)
    base = frames.of(level->span, base, level + 1 != levels_.end() ? level[1].span.callers_line : 0);
  return base;
}

}  // namespace clprof::input
