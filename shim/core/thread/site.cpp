#include "core/thread/site.hpp"

#include <set>
#include <string>

#include "core/basics/per_process.hpp"
#include "core/session.hpp"

namespace clprof::shim {
namespace {

CLPROF_PER_PROCESS Lazy<Guarded<std::set<std::string, std::less<>>>> interned;

constexpr size_t kBytesOfNode = 128, kMostPythonBytes = 4 << 20;
CLPROF_PER_PROCESS std::atomic<size_t> python_bytes = 0;

const char* already_interned(std::string_view text) {
  auto& [mutex, texts] = interned.get();
  const std::lock_guard lock(mutex);
  const auto found = texts.find(text);
  return found != texts.end() ? found->c_str() : nullptr;
}

}  // namespace

const char* intern(std::string_view text) {
  auto& [mutex, texts] = interned.get();
  const std::lock_guard lock(mutex);
  const auto found = texts.find(text);
  return (found != texts.end() ? found : texts.emplace(text).first)->c_str();
}

const char* intern_kernel_name(std::string_view text) {
  constexpr size_t kMostBytes = 8 << 20;
  static constinit std::atomic<size_t> bytes = 0;
  if (const char* const known = already_interned(text)) return known;
  Session* const session = bytes >= kMostBytes ? Session::existing() : nullptr;
  if (session && session->is_recording() && !session->watches_launches())
    return session->name_only_in_log(text);
  bytes += text.size() + kBytesOfNode;
  return intern(text);
}

// A path is kept whole for as long as any room is left, since the file can be read.
const char* intern_python_name(std::string_view text) {
  if (const char* const known = already_interned(text)) return known;
  const std::string name =
      has_merged_python_names() && !text.starts_with('/') ? without_numbers(text) : std::string(text);
  if (const char* const known = already_interned(name)) return known;
  if (python_bytes >= 2 * kMostPythonBytes) return kTooManyNames;
  python_bytes += name.size() + kBytesOfNode;
  return intern(name);
}

bool has_merged_python_names() { return python_bytes >= kMostPythonBytes; }

std::string without_numbers(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !result.ends_with('#')) result += is_digit ? '#' : letter;
  }
  return result;
}

}  // namespace clprof::shim
