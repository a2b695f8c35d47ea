#include "torch/symbols.hpp"

#include <array>
#include <charconv>
#include <cstring>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/linking/libraries.hpp"
#include "core/thread/site.hpp"
#include "unwind/unwinder.hpp"

namespace clprof::shim::torch {
namespace {

constexpr std::string_view kNamespace = "aten::";

struct KnownSymbols {
  std::unordered_map<const void*, const char*> operators;
  uint64_t unloads = 0;
  std::set<std::string, std::less<>> names;
};
CLPROF_PER_PROCESS Lazy<Guarded<KnownSymbols>> known_symbols;
constinit std::atomic<bool> has_finished_loading = false;

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// A mangled identifier is its length, then its letters.
std::string_view take_identifier(std::string_view& text) {
  size_t size = 0;
  const char* const start = std::from_chars(text.begin(), text.end(), size).ptr;
  text.remove_prefix(start - text.begin());
  const std::string_view identifier = text.substr(0, size);
  text.remove_prefix(identifier.size());
  return identifier;
}

// Old linkers put the constants beside the code, so that comes last.
std::vector<std::string_view> constants_of(const LoadedLibrary& library) {
  std::vector<std::string_view> constants;
  for (const Elf64_Phdr& segment : library.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    constants.insert(segment.p_flags & PF_X ? constants.end() : constants.begin(),
                     {reinterpret_cast<const char*>(library.map().bias + segment.p_vaddr), segment.p_memsz});
  }
  return constants;
}

// Each operator's name is a string constant in the library.
std::set<std::string, std::less<>> operator_names() {
  std::set<std::string, std::less<>> names;
  const LibraryPointer torch = library_named(kLibrary);
  for (std::string_view data : torch ? constants_of(*torch) : std::vector<std::string_view>()) {
    while (const void* const found = memmem(data.data(), data.size(), kNamespace.data(), kNamespace.size())) {
      data.remove_prefix(static_cast<const char*>(found) - data.data() + kNamespace.size());
      const size_t end = data.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
      if (end != std::string_view::npos && data[end] == '\0') names.emplace(data.substr(0, end));
    }
    if (names.contains("addmm")) break;
  }
  return names;
}

// The struct for aten::add.Tensor is add_Tensor, and that for aten::clamp_min is clamp_min, so only the list
// of operators tells where a name ends.
std::string without_overload(std::string_view name) {
  if (name.find('_', 1) == std::string_view::npos) return std::string(name);
  auto& [mutex, state] = known_symbols.get();
  std::unique_lock lock(mutex);
  if (state.names.empty()) {
    lock.unlock();
    auto names = operator_names();
    names.emplace();
    lock.lock();
    state.names = std::move(names);
  }
  for (size_t end = name.size(); end != 0 && end != std::string_view::npos; end = name.rfind('_', end - 1)) {
    if (state.names.contains(name.substr(0, end))) return std::string(name.substr(0, end));
  }
  return std::string(name);
}

std::string operator_of(std::string_view symbol) {
  if (take(symbol, "_ZN2at4_ops")) {
    const std::string_view name = take_identifier(symbol), method = take_identifier(symbol);
    return method == "call" || method == "redispatch" ? std::string(kNamespace) + without_overload(name) : "";
  }
  if (!take(symbol, "_ZN5torch8autograd")) return "";
  if (take(symbol, "7CppNodeI")) {  // an extension's own function
    take(symbol, "N");
    std::string_view name;
    while (!symbol.empty() && symbol[0] >= '1' && symbol[0] <= '9') name = take_identifier(symbol);
    return !name.empty() && symbol.find("E5applyE") != std::string_view::npos ? std::string(name) + "Backward"
                                                                              : "";
  }
  take(symbol, "9generated");
  const std::string_view node = take_identifier(symbol);
  return take_identifier(symbol) == "apply" && node != "PyNode" ? std::string(node) : "";
}

}  // namespace

bool is_loaded() {
  static constinit std::atomic<bool> found = false;
  if (!found && library_named(kLibrary)) found = true;
  return found;
}

void note_if_loaded() {
  if (has_library_at_load(kLibrary)) has_finished_loading = true;
}

void note_ready() { has_finished_loading = true; }

// A library that has called us is ready too.
bool is_ready() {
  if (has_finished_loading || !is_loaded()) return has_finished_loading;
  if (const LibraryPointer torch = library_named(kLibrary); torch && torch->is_known_to_be_ready)
    return has_finished_loading = true;
  std::array<void*, 64> buffer;
  for (const void* address : unwind(buffer)) {
    const LibraryPointer library = library_at(address);
    if (library && library->file_name().starts_with("libtorch")) has_finished_loading = true;
  }
  return has_finished_loading;
}

const char* operator_at(const void* address) {
  const uint64_t unloads = unload_count();
  auto& [mutex, state] = known_symbols.get();
  {
    const std::lock_guard lock(mutex);
    if (std::exchange(state.unloads, unloads) != unloads) state.operators.clear();
    if (const auto found = state.operators.find(address); found != state.operators.end())
      return found->second;
  }
  const LibraryPointer library = library_at(address);
  const std::string name = library ? operator_of(library->function_at(address)) : "";
  const char* const result = name.empty() ? nullptr : intern(name);
  const std::lock_guard lock(mutex);
  return state.operators[address] = result;
}

}  // namespace clprof::shim::torch
