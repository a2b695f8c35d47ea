// What the fuzz targets share.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#define EXPECT(condition) clprof::fuzz::expect(condition, #condition, __FILE__, __LINE__)

namespace clprof::fuzz {

inline void expect(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
  std::abort();
}

// An empty file for a parser to read. It is in memory, unless FUZZ_FILE names one to keep.
class InputFile {
 public:
  InputFile() {
    const char* const kept = std::getenv("FUZZ_FILE");
    descriptor_ = kept ? open(kept, O_RDWR | O_CREAT | O_TRUNC, 0666) : memfd_create("input", 0);
    EXPECT(descriptor_ >= 0);
  }
  // SQLite opens only what has a name in a folder.
  struct Named {};
  explicit InputFile(Named) : name_(std::filesystem::temp_directory_path() / "clprof-fuzz-XXXXXX") {
    descriptor_ = mkstemp(name_.data());
    EXPECT(descriptor_ >= 0);
  }
  InputFile(const InputFile&) = delete;
  ~InputFile() {
    close(descriptor_);
    if (!name_.empty()) unlink(name_.c_str());
  }

  void write_at(uint64_t offset, const void* bytes, size_t size) const {
    EXPECT(pwrite(descriptor_, bytes, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size));
  }
  void cut(uint64_t bytes) const {
    const off_t size = lseek(descriptor_, 0, SEEK_END);
    EXPECT(ftruncate(descriptor_, size - std::min(size, static_cast<off_t>(bytes))) == 0);
  }
  std::string path() const { return !name_.empty() ? name_ : "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  std::string name_;
  int descriptor_;
};

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace clprof::fuzz
