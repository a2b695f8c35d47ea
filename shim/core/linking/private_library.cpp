#include "core/linking/private_library.hpp"

#include <dlfcn.h>

#include <vector>

#include "core/linking/libraries.hpp"
#include "core/linking/patching.hpp"
#include "core/process/process.hpp"

namespace clprof::shim {
namespace {

// LD_LIBRARY_PATH, and the system's own.
std::vector<std::string> searched_folders() {
  void* const self = dlopen(own_path(), RTLD_LAZY | RTLD_NOLOAD);
  Dl_serinfo sizes{};
  if (!self || dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  std::vector<std::string> folders;
  if (dlinfo(self, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  const Dl_serpath* const paths = storage.front().dls_serpath;
  for (unsigned i = 0; i < sizes.dls_cnt; ++i) folders.emplace_back(paths[i].dls_name);
  return folders;
}

// The loader's cache holds each path as a C string.
std::vector<std::string> cached_paths(const std::string& name) {
  const std::string cache = read_file("/etc/ld.so.cache");
  const std::string ending = "/" + name + '\0';
  std::vector<std::string> paths;
  for (size_t at = 0; (at = cache.find(ending, at + 1)) != std::string::npos;)
    paths.emplace_back(cache.c_str() + cache.rfind('\0', at) + 1);
  return paths;
}

void* load_path(const std::string& path) {
  const Libraries before = libraries();
  void* const hosts_own = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  for (const LibraryPointer& each : *before) each->is_known_to_be_ready = true;
  if (hosts_own) return hosts_own;
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle) hide_soname(handle);
  return handle;
}

}  // namespace

// The loader remembers the name that a library was asked for by, so a bare one is first made a path.
void* load_privately(const std::string& name) {
  if (name.find('/') != std::string::npos) return load_path(name);
  for (const std::string& folder : searched_folders()) {
    if (void* const handle = load_path(std::string(folder).append("/").append(name))) return handle;
  }
  for (const std::string& path : cached_paths(name)) {
    if (void* const handle = load_path(path)) return handle;
  }
  return dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);  // which says that it was not found
}

}  // namespace clprof::shim
