#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <cstdint>
#include <string>

namespace clprof::shim::sampler {

// A file under /proc, for a thread with a table of descriptors of its own. The calls go straight to the
// kernel, since other preloads and sanitizers take a number to mean the same file in all threads.
class ProcFile {
 public:
  explicit ProcFile(const std::string& path)
      : number_(syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  ~ProcFile() {
    if (is_open()) syscall(SYS_close, number_);
  }
  ProcFile(const ProcFile&) = delete;
  ProcFile& operator=(const ProcFile&) = delete;

  bool is_open() const { return number_ >= 0; }
  // Returns how many bytes it read, which is 0 on failure.
  size_t read(void* bytes, size_t size, uint64_t offset) const {
    return std::max<long>(syscall(SYS_pread64, number_, bytes, size, offset), 0);
  }

 private:
  long number_;
};

}  // namespace clprof::shim::sampler
