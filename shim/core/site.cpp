#include "core/site.hpp"

#include <set>
#include <string>

#include "core/basics/per_process.hpp"

namespace clprof::shim {
namespace {

constinit PerProcess<Guarded<std::set<std::string, std::less<>>>> interned;

}  // namespace

const char* intern(std::string_view text) {
  auto& [mutex, texts] = interned.get();
  const std::lock_guard lock(mutex);
  const auto found = texts.find(text);
  return (found != texts.end() ? found : texts.emplace(text).first)->c_str();
}

void forget_interned_after_fork() { interned.abandon(); }

}  // namespace clprof::shim
