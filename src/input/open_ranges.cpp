#include "input/open_ranges.hpp"

#include <algorithm>

namespace clprof::input {

void OpenRanges::open(uint32_t thread, uint64_t id, const std::string* name) {
  Thread& state = threads_[thread];
  state.ids.push_back(id);
  state.names.push_back(name);
  state.path = nullptr;
}

void OpenRanges::close(uint32_t thread, uint64_t id) {
  auto& [ids, names, path] = threads_[thread];
  if (const auto place = ids.rend() - std::find(ids.rbegin(), ids.rend(), id); place != 0) {
    ids.erase(ids.begin() + place - 1);
    names.erase(names.begin() + place - 1);
  }
  path = nullptr;
  if (ids.empty()) threads_.erase(thread);
}

const std::string* OpenRanges::find_path(uint32_t thread, uint32_t caller) {
  const auto own = threads_.find(thread),
             callers = caller != 0 && caller != thread ? threads_.find(caller) : threads_.end();
  if (own == threads_.end() && callers == threads_.end()) return nullptr;
  if (own != threads_.end() && callers != threads_.end()) {
    // A path shows only its last names.
    const auto last = [](const Thread& of) {
      return std::span(of.names).last(std::min(of.names.size(), DerivedNames::kMostInPath + 1));
    };
    std::vector<const std::string*> names;
    for (const Thread* each : {&callers->second, &own->second})
      std::ranges::copy(last(*each), std::back_inserter(names));
    return names_.path(names);
  }
  Thread& state = (own != threads_.end() ? own : callers)->second;
  if (!state.path) state.path = names_.path(state.names);
  return state.path;
}

}  // namespace clprof::input
