#include "input/imported/texts.hpp"

#include "support/error.hpp"

namespace clprof::input {

Text Texts::add(std::string_view text) {
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  constexpr size_t kCostOfEntry = 128;
  if (text.size() > kLongest) throw Error("{}: holds a name of over 1 MiB, which is too long", path_);
  if ((bytes_ += text.size() + kCostOfEntry) > kMostBytes)
    throw Error("{}: holds over 256 MiB of names, which is too much", path_);
  digest_ += std::hash<std::string_view>()(text);
  const auto number = static_cast<Text>(all_.size());
  numbers_.emplace(all_.emplace_back(text), number);
  return number;
}

Text Texts::add_shapes(std::string_view text) {
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  return add(++shapes_ > log::kMostShapes ? log::kTooManyShapes : text);
}

}  // namespace clprof::input
