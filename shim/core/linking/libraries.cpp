#include "core/linking/libraries.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <unordered_map>

#include "core/basics/per_process.hpp"
#include "core/process/process.hpp"
#include "core/processor/processor.hpp"
#include "core/thread/frame.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];
// NOLINTEND(bugprone-reserved-identifier)

namespace clprof::shim {
namespace {

CLPROF_PER_PROCESS Lazy<Guarded<Libraries>> latest_list;
constinit std::atomic<uint64_t> unloads = 0;

Libraries known_libraries() {
  auto& [mutex, list] = latest_list.get();
  const std::lock_guard lock(mutex);
  return list;
}

// Each library holds its dynamic section, so only the two whose sections are nearest can hold the address.
LibraryPointer holder_of(const Libraries& list, const void* address) {
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  for (const int direction : {1, -1}) {
    const LibraryPointer& nearest = *std::ranges::min_element(
        *list, {}, [&](const LibraryPointer& each) { return (each->map().dynamic - wanted) * direction; });
    if (nearest->contains(address)) return nearest;
  }
  return nullptr;
}

bool is_us(const LoadedLibrary& library) { return library.map().address == &own_link_map(); }

// A file nearly always has the name that it is needed by, which spares reading all of them.
LibraryPointer library_called(const Libraries& list, const std::string& name) {
  for (const LibraryPointer& each : *list) {
    if (each->map().path == name || (each->file_name() == name && each->soname() == name)) return each;
  }
  for (const LibraryPointer& each : *list) {
    if (each->soname() == name || (each->file_name() == name && each->soname().empty())) return each;
  }
  return nullptr;
}

// Breadth first, as the loader searches.
void* find_from(const LibraryPointer& first, const char* name) {
  if (!first) return nullptr;
  if (void* const own = is_us(*first) ? nullptr : first->find(name)) return own;
  const Libraries list = libraries();
  std::vector<LibraryPointer> searched{first};
  for (size_t at = 0; at < searched.size(); ++at) {
    for (const std::string& needed : searched[at]->needed()) {
      const LibraryPointer next = library_called(list, needed);
      if (!next || std::ranges::find(searched, next) != searched.end()) continue;
      if (void* const found = is_us(*next) ? nullptr : next->find(name)) return found;
      searched.push_back(next);
    }
  }
  return nullptr;
}

// The scope begins with the libraries that came with the program, which can be read with no system call.
void* find_in_global_scope(const char* name, bool is_after_us) {
  Libraries list = known_libraries();
  if (!list) list = read_libraries();
  bool is_skipping = is_after_us;
  for (const LibraryPointer& each : *list) {
    if (!each->map().is_permanent) break;
    const bool is_searched = !is_skipping && !each->file_name().starts_with("linux-vdso");
    if (void* const found = is_searched ? each->find(name) : nullptr) return found;
    is_skipping &= !is_us(*each);
  }
  std::vector<const link_map*> scope = global_scope();
  list = libraries();
  const auto handle_of = [](const LibraryPointer& each) { return each->map().address; };
  if (scope.empty()) std::ranges::transform(*list, std::back_inserter(scope), handle_of);
  for (const link_map* handle : scope) {
    const auto each = std::ranges::find(*list, handle, handle_of);
    if (each == list->end() || (*each)->map().is_permanent) continue;
    if (void* const found = (*each)->find(name)) return found;
  }
  return nullptr;
}

}  // namespace

Libraries read_libraries(const LoadedLibrary* outdated) {
  auto& [mutex, list] = latest_list.get();
  const std::lock_guard lock(mutex);
  std::unordered_map<const link_map*, LibraryPointer> old;
  if (list) {
    for (const LibraryPointer& library : *list) old[library->map().address] = library;
  }
  auto fresh = std::make_shared<std::vector<LibraryPointer>>();
  size_t kept = 0;
  for (LinkMap& map : read_link_maps()) {
    const auto same = old.find(map.address);
    const bool is_kept = same != old.end() && same->second->map() == map && same->second.get() != outdated;
    kept += is_kept;
    fresh->push_back(is_kept ? same->second : std::make_shared<LoadedLibrary>(std::move(map)));
  }
  unloads += old.size() - kept;
  if (kept != old.size()) ++address_epoch;
  return list = std::move(fresh);
}

Libraries libraries() {
  Libraries list = known_libraries();
  return list && is_last(list->back()->map()) ? list : read_libraries();
}

LibraryPointer library_at(const void* address) {
  const Libraries list = known_libraries();
  LibraryPointer known = list ? holder_of(list, address) : nullptr;
  if (known && known->is_mapped()) return known;
  return address ? holder_of(known ? read_libraries(known.get()) : libraries(), address) : nullptr;
}

LibraryPointer library_named(std::string_view start_of_file_name) {
  const Libraries list = libraries();
  for (const LibraryPointer& each : *list) {
    if (each->file_name().starts_with(start_of_file_name)) return each;
  }
  return nullptr;
}

uint64_t unload_count() { return unloads.load(std::memory_order_relaxed); }

void notice_closed_libraries() {
  if (!latest_list.existing()) return;
  const Libraries list = known_libraries();
  if (list && !list->back()->map().is_permanent) read_libraries();
}

void* find_global(const char* name) { return find_in_global_scope(name, false); }

// For a library that was opened with dlopen, the next are its own dependencies.
void* find_next(const char* name) {
  return is_preloaded() ? find_in_global_scope(name, true) : find_near(__ehdr_start, name);
}

void* find_near(const void* address, const char* name) { return find_from(library_at(address), name); }

void* find_in(const std::string& loaded_library, const char* name) {
  return find_from(library_called(libraries(), loaded_library), name);
}

void* find_private(const void* caller, const char* name) {
  if (void* const found = find_near(caller, name)) return found;
  const Libraries list = libraries();
  for (const LibraryPointer& each : *list) {
    if (void* const found = is_us(*each) ? nullptr : each->find(name)) return found;
  }
  return nullptr;
}

void* find_in_python(const char* name) {
  if (void* const global = find_global(name)) return global;
  const LibraryPointer python = library_named("libpython3.");
  return python ? find_from(python, name) : nullptr;
}

std::vector<std::string> loaded_libraries() {
  const Libraries list = libraries();
  std::vector<std::string> paths;
  for (const LibraryPointer& each : *list) {
    if (!each->map().path.empty()) paths.push_back(each->map().path);
  }
  return paths;
}

bool name_starts_with(std::string_view path, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return file_name_in(path).starts_with(start); });
}

bool has_library(std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [](std::string_view start) { return library_named(start) != nullptr; });
}

const char* library_of(const void* address) {
  const LibraryPointer library = library_at(address);
  if (!library) return nullptr;
  return library->map().path.empty() ? program_invocation_name : library->map().name;
}

bool precedes_us(const void* address) {
  const LibraryPointer wanted = library_at(address);
  const Libraries list = known_libraries();
  for (const LibraryPointer& each : *list) {
    if (is_us(*each) || each == wanted) return !is_us(*each);
  }
  return false;
}

bool is_ours(const void* address) { return address >= __ehdr_start && address < _end; }

const char* own_path() {
  static constinit std::atomic<const char*> known = nullptr;
  if (known) return known;
  const char* path = own_link_map().l_name;
  if (*path != '/') path = realpath((starting_folder() + "/" + path).c_str(), nullptr) ?: path;
  return known = path;
}

Dlsym libc_dlsym() {
  static constinit std::atomic<Dlsym> cached;
  Dlsym found = cached.load(std::memory_order_relaxed);
  if (!found) cached = found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", processor::kOldestGlibc));
  return found;
}

int libc_dlclose(void* handle) {
  static constinit std::atomic<void*> next = nullptr;
  if (!next) next = ask_loader_for_next("dlclose");
  begin_unloading();
  const int result = reinterpret_cast<int (*)(void*)>(next.load())(handle);
  end_unloading();
  return result;
}

void* ask_loader_for_next(const char* name) {
  void* const found = libc_dlsym()(RTLD_NEXT, name);
  asm volatile("");  // no tail call: "next" is counted from the return address, which must be ours
  return found;
}

}  // namespace clprof::shim
