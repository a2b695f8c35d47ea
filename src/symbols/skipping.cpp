#include "symbols/skipping.hpp"

#include <algorithm>

namespace clprof::symbols {
namespace {

// A package is a folder, a single file or a library of that name.
bool is_skipped_path(const std::string& path, const std::vector<std::string>& skipped) {
  return std::ranges::any_of(skipped, [&](std::string name) {
    const std::string_view file = model::file_name(path);
    if (name.empty()) return false;
    if (file == name || file.starts_with(name + ".") || file.starts_with("lib" + name + ".")) return true;
    std::ranges::replace(name, '.', '/');
    const std::string whole = "/" + path;
    return whole.find("/" + name + "/") != std::string::npos || whole.ends_with("/" + name + ".py");
  });
}

// "run" names `run`, `Solver.run` and `void solver::run<float>(int)` alike.
bool is_skipped_function(const std::string& function, const std::vector<std::string>& skipped) {
  if (skipped.empty()) return false;
  std::string bare;  // with no parameters or template arguments
  size_t depth = 0;
  for (const char letter : function) {
    depth += letter == '(' || letter == '<';
    if (depth == 0) bare += letter;
    depth -= depth != 0 && (letter == ')' || letter == '>');
  }
  if (bare.ends_with(" const")) bare.resize(bare.rfind(' '));
  return std::ranges::any_of(skipped, [&](const std::string& name) {
    return !name.empty() && (function == name || bare == name || bare.ends_with("." + name) ||
                             bare.ends_with("::" + name) || bare.ends_with(" " + name));
  });
}

}  // namespace

bool is_skipped(const model::Frame& frame, const std::vector<std::string>& names) {
  return is_skipped_path(*frame.file, names) || is_skipped_path(*frame.binary, names) ||
         is_skipped_function(*frame.function, names);
}

Notices unmatched_skips(const model::Model& model) {
  Notices notices;
  for (const std::string& name : model.skipped_packages) {
    const std::vector<std::string> only{name};
    if (std::ranges::none_of(model.frames,
                             [&](const model::Frame& frame) { return is_skipped(frame, only); }))
      notices.push_back("--skip: no stack has a package, file, library or function named '" + name + "'");
  }
  return notices;
}

}  // namespace clprof::symbols
