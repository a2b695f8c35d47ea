#include "launch/preload.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <filesystem>

#include "support/error.hpp"

namespace clprof::launch {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libclprof.so";

std::pair<const char*, std::string> prepended(const char* variable, const std::string& item) {
  const char* const old = std::getenv(variable);
  if (old && (std::string(old) + ":").starts_with(item + ":")) return {variable, old};
  return {variable, !old || !*old ? item : item + ":" + old};
}

// The dynamic loader splits LD_PRELOAD at the first two, and expands the third.
bool suits_loader(const fs::path& path) { return path.string().find_first_of(" :$") == std::string::npos; }

bool is_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// The link stays, since the program's children may outlive us. The home comes first, as a job's other
// machines may share it.
std::string preloadable(const fs::path& library) {
  if (suits_loader(library)) return library;
  const char *const cache = std::getenv("XDG_CACHE_HOME"), *const home = std::getenv("HOME");
  const fs::path in_home = cache ? fs::path(cache) / "clprof" : home ? fs::path(home) / ".cache/clprof" : "";
  for (const fs::path& root : {in_home, fs::path(fmt::format("/tmp/clprof-{}", geteuid()))}) {
    const fs::path folder = root / fmt::format("preload-{:x}", fs::hash_value(library)),
                   link = folder / kLibrary;
    if (!root.is_absolute() || !suits_loader(link) || !is_private_folder(root) || !is_private_folder(folder))
      continue;
    std::error_code ignored;
    fs::create_symlink(library, link, ignored);
    if (fs::equivalent(library, link, ignored)) return link;
  }
  throw Error("{}: LD_PRELOAD cannot hold this path, and no link to it could be made", library.string());
}

}  // namespace

std::string library_path() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  for (const char* relative : {CLPROF_LIBRARY_FROM_BIN, "../lib", "../../shim", "."}) {
    if (const fs::path path = (folder / relative / kLibrary).lexically_normal(); fs::exists(path))
      return path;
  }
  throw Error("{}: not found; install clprof again",
              (folder / CLPROF_LIBRARY_FROM_BIN / kLibrary).lexically_normal().string());
}

// Ours comes first, since a preload such as Oclgrind's answers the calls itself. A program built with
// AddressSanitizer must be told to allow that.
std::vector<std::pair<const char*, std::string>> preload_variables() {
  return {prepended("LD_PRELOAD", preloadable(library_path())),
          prepended("ASAN_OPTIONS", "verify_asan_link_order=0")};
}

}  // namespace clprof::launch
