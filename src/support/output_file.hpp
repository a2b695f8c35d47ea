#pragma once

#include <sys/types.h>

#include <optional>

#include "support/file.hpp"

namespace clprof {

// A result that appears whole or not at all: it is built under another name, then renamed.
// "-", a pipe or a device is written directly. One may exist at a time.
class OutputFile {
 public:
  // Worth a system call. A far larger write makes the kernel find huge pages, which a virtual machine is slow
  // to give.
  static constexpr size_t kWriteSize = 256 << 10;

  // From now on, no result is readable by anyone but its owner and, at most, this group.
  static void keep_private(std::optional<gid_t> group);

  explicit OutputFile(const std::string& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  // Instead of `write`, for a library that must open an empty, seekable file itself.
  const std::string& path_to_fill();
  void commit();

  const std::string& name() const { return name_; }

 private:
  File create_draft(const std::string& prefix);

  std::string name_;
  std::string target_;  // empty when written directly
  std::string draft_;
  mode_t mode_ = 0;
  std::optional<File> file_;
  bool is_terminal_ = false;
  std::string open_line_;
};

}  // namespace clprof
