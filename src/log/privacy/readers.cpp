#include "log/privacy/readers.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace clprof::log {
namespace {

// Empty if there is no such file.
std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> real{};  // malloc would give the shim's thread an arena of 64 MiB
  return realpath(path.c_str(), real.data()) ? real.data() : "";
}

bool is_in_private_folder(const std::string& path) {
  for (std::string folder = real_path(path); !folder.empty();) {
    folder.resize(folder.rfind('/'));
    if (struct stat status{}; stat(folder.c_str(), &status) == 0 && !(status.st_mode & (S_IXGRP | S_IXOTH)))
      return true;
  }
  return false;
}

}  // namespace

Readers& Readers::narrow_to(const std::string& path) {
  std::string rest = real_path(path);
  if (rest.empty()) *this = {false, std::nullopt};
  for (mode_t of_group = S_IRGRP, of_others = S_IROTH; rest.size() > 1 && (are_everyone || group);
       rest.resize(rest.rfind('/')), of_group = S_IXGRP, of_others = S_IXOTH) {
    struct stat status {};
    stat(rest.c_str(), &status);
    if ((status.st_mode & of_group) && (status.st_mode & of_others)) continue;
    // With an access list, the group's bits are only a mask.
    const bool admits_group = (status.st_mode & of_group) && (are_everyone || group == status.st_gid) &&
                              getxattr(rest.c_str(), "system.posix_acl_access", nullptr, 0) <= 0;
    *this = {false, admits_group ? std::optional(status.st_gid) : std::nullopt};
  }
  return *this;
}

// Narrowing errs towards fewer readers, which for the log would be the unsafe side. So there only its own
// mode counts, and a folder that admits nobody.
bool may_quote(const std::string& source, const std::string& log) {
  struct stat status {};
  if (stat(log.c_str(), &status) != 0) status.st_mode = S_IROTH;
  const mode_t shared = status.st_mode & (S_IRGRP | S_IROTH);
  return shared == 0 || (shared & ~Readers().narrow_to(source).mode_for(status.st_gid)) == 0 ||
         is_in_private_folder(log);
}

gid_t group_of_new_file(const std::string& path) {
  struct stat folder {};
  stat((path.substr(0, path.rfind('/') + 1) + ".").c_str(), &folder);
  return folder.st_mode & S_ISGID ? folder.st_gid : getegid();
}

}  // namespace clprof::log
