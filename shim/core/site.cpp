#include "core/site.hpp"

#include <set>
#include <string>

#include "core/basics/per_process.hpp"
#include "core/session.hpp"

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

const char* intern_kernel_name(std::string_view text) {
  constexpr size_t kMostBytes = 8 << 20, kOverhead = 128;
  static constinit std::atomic<size_t> bytes = 0;
  auto& [mutex, texts] = interned.get();
  if (const std::lock_guard lock(mutex); texts.contains(text)) return texts.find(text)->c_str();
  Session* const session = bytes >= kMostBytes ? Session::existing() : nullptr;
  if (session && session->file() && !session->is_debugging()) return session->name_only_in_log(text);
  bytes += text.size() + kOverhead;
  return intern(text);
}

void forget_interned_after_fork() { interned.abandon(); }

}  // namespace clprof::shim
