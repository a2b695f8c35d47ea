#include "torch/library.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>

#include "core/diagnostics.hpp"
#include "core/linking/libraries.hpp"
#include "core/thread/site.hpp"
#include "python/objects.hpp"
#include "torch/symbols.hpp"

namespace clprof::shim::torch {
namespace {

constinit std::atomic<const Library*> found = nullptr;
constinit std::atomic<bool> has_warned = false;
constinit std::atomic<const char*> pythons_version = nullptr;

// Empty for a build with the old ABI of std::string, which names the function differently.
std::string version_of(const std::string& path) {
  using BuildOptions = const std::map<std::string, std::string>& (*)();
  const auto options = reinterpret_cast<BuildOptions>(find_in(path, "_ZN6caffe215GetBuildOptionsB5cxx11Ev"));
  if (!options) return {};
  const auto version = options().find("TORCH_VERSION");
  return version != options().end() ? version->second : "";
}

// The library's own has no suffix, so it does not tell a preview from the release.
std::string version_in_python() {
  const PythonObjects objects;
  return objects.text(objects.attribute(objects.imported("torch.version"), "__version__"));
}

// A preview, such as 2.13.0a0, may lack its release's changes. Past the oldest, they are all to shapes.
std::unique_ptr<Library> library_for(std::string_view version) {
  int minor = 0;
  if (version.starts_with("2.")) std::from_chars(version.begin() + 2, version.end(), minor);
  if (minor < kOldestMinor || minor > kNewestMinor) return nullptr;
  const Layout* const layout = std::ranges::upper_bound(kLayouts, minor, {}, &Layout::minor) - 1;
  const bool is_early = version.substr(0, version.find('+')).find_first_of("ad") != std::string_view::npos;
  if (is_early && minor == kOldestMinor) return nullptr;
  return std::make_unique<Library>(Library{*layout, !is_early || layout->minor != minor});
}

std::unique_ptr<Library> bind_to(const std::string& path, std::unique_ptr<Library> result) {
  if (!result) return nullptr;
  const auto bind = [&]<class Function>(Function*& function, const char* name) {
    return (function = reinterpret_cast<Function*>(find_in(path, name))) != nullptr;
  };
  const bool has_all = bind(result->add_callback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
                       bind(result->name_of, "_ZNK2at14RecordFunction4nameEv") &&
                       bind(result->is_async, "_ZNK2at14RecordFunction7isAsyncEv") &&
                       bind(result->thread_number, "_ZN2at14RecordFunction15currentThreadIdEv") &&
                       bind(result->next_node_number, "_ZN2at15sequence_number4peekEv") &&
                       bind(result->backward_pass_number, "_ZN5torch8autograd25get_current_graph_task_idEv");
  return has_all ? std::move(result) : nullptr;
}

}  // namespace

void note_import() {
  if (pythons_version || !is_loaded()) return;
  note_ready();
  if (const std::string version = version_in_python(); !version.empty()) pythons_version = intern(version);
}

const Library* find_library(bool warns) {
  if (found || has_warned || !is_ready()) return found;
  const LibraryPointer torch = library_named(kLibrary);
  const std::string path = torch ? torch->map().path : kLibrary;
  const std::string version = pythons_version ? pythons_version.load() : version_of(path);
  std::unique_ptr<Library> fresh = version_of(path).empty() ? nullptr : bind_to(path, library_for(version));
  if (const Library* none = nullptr; fresh && found.compare_exchange_strong(none, fresh.get())) {
    pin_library(reinterpret_cast<const void*>(fresh.release()->name_of));
  } else if (!fresh && warns && !has_warned.exchange(true)) {
    say(LogLevel::warn, "no modules, regions, shapes or backward lines are recorded: they need PyTorch 2." +
                            std::to_string(kOldestMinor) + " to 2." + std::to_string(kNewestMinor) +
                            ", and this is " + (version.empty() ? "another release" : version));
  }
  return found;
}

const Library& library() { return *found.load(std::memory_order_acquire); }

}  // namespace clprof::shim::torch
