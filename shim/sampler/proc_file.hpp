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

inline std::string file_of_thread(uint32_t thread, const char* name) {
  return "/proc/self/task/" + std::to_string(thread) + "/" + name;
}

// Linux before 3.17 has no thread-self. But only that is right if /proc is of another namespace of processes.
inline std::string file_of_this_thread(const char* name) {
  return access("/proc/thread-self", F_OK) == 0 ? std::string("/proc/thread-self/") + name
                                                : file_of_thread(syscall(SYS_gettid), name);
}

}  // namespace clprof::shim::sampler
