#pragma once

#include <span>
#include <unordered_map>

#include "input/uses_model.hpp"

namespace clprof::input {

// The names that are worked out from those in one input. A few bytes there can stand for an enormous name, so
// the long ones are made only once, and an input with too much of them is refused.
class DerivedNames {
 public:
  // Past this, a path leaves out its outer names.
  static constexpr size_t kMostInPath = 32;
  static constexpr size_t kMostBytes = 256 << 20;

  DerivedNames(Model& model, std::string input) : model_(model), input_(std::move(input)) {}

  const std::string* demangled(const std::string* symbol);
  const std::string* kept(std::string name);
  // "outer > inner", or null for no names.
  const std::string* path(std::span<const std::string* const> names);

 private:
  void spend(size_t bytes);

  Model& model_;
  std::string input_;
  size_t spent_ = 0;
  std::unordered_map<const std::string*, const std::string*> demangled_;
  std::map<std::vector<const std::string*>, const std::string*> long_paths_;
};

}  // namespace clprof::input
