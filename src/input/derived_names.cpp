#include "input/derived_names.hpp"

#include "support/error.hpp"
#include "symbols/names.hpp"

namespace clprof::input {
namespace {

constexpr size_t kLongPath = 1024;

}  // namespace

void DerivedNames::spend(size_t bytes) {
  if ((spent_ += bytes) > kMostBytes)
    throw Error("{}: its names of kernels, operators and ranges come to over {} MiB, which is too much",
                input_, kMostBytes >> 20);
}

const std::string* DerivedNames::demangled(const std::string* symbol) {
  const std::string*& name = demangled_[symbol];
  if (!name) name = kept(symbols::demangle(*symbol));
  return name;
}

const std::string* DerivedNames::kept(std::string name) {
  spend(name.size());
  return model_.intern(std::move(name));
}

const std::string* DerivedNames::path(std::span<const std::string* const> names) {
  if (names.empty()) return nullptr;
  static const std::string kLeftOut = "...";
  std::vector<const std::string*> shown(names.end() - std::min(names.size(), kMostInPath), names.end());
  if (names.size() > kMostInPath) shown.insert(shown.begin(), &kLeftOut);
  const auto join = [&] {
    std::string text = *shown.front();
    for (size_t i = 1; i < shown.size(); ++i) text.append(kNesting) += *shown[i];
    return model_.intern(std::move(text));
  };

  size_t size = 0;
  for (const std::string* name : shown) size += name->size();
  if (size < kLongPath) return join();
  const std::string*& known = long_paths_[shown];
  if (known) return known;
  spend(size);
  return known = join();
}

}  // namespace clprof::input
