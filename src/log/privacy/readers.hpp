// Who may read a file. What is made from it must have no other readers.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace clprof::log {

// Besides the owner: everyone, or else one group, or else nobody.
struct Readers {
  bool are_everyone = true;
  std::optional<gid_t> group;

  // Keeps those who may also read this file, or list this folder, and pass all the folders above it.
  Readers& narrow_to(const std::string& path);
  // The widest mode for a file that belongs to this group.
  mode_t mode_for(gid_t file_group) const { return are_everyone ? 0666 : group == file_group ? 0660 : 0600; }
};

// Whether all who may read the log may also read the source.
bool may_quote(const std::string& source, const std::string& log);

// The group that a file will belong to if it is created at this path.
gid_t group_of_new_file(const std::string& path);

}  // namespace clprof::log
