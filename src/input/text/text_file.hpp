#pragma once

#include <memory>

#include "support/progress.hpp"

struct gzFile_s;

namespace clprof::input {

// A file that may be gzipped, read from start to end.
class TextFile {
 public:
  // Real traces shrink 10 to 50 times.
  static constexpr uint64_t kMostGrowth = 200, kAlwaysTaken = 64 << 20;

  // `progress`, if given, advances by the size of the file.
  explicit TextFile(const std::string& path, Progress* progress = nullptr);

  // Zero at the end, and where damage begins. Throws Error if the text grows past the limit.
  size_t read(char* bytes, size_t size);
  bool is_gzipped() const;
  // Why the compressed data ended early. Empty if they did not.
  const std::string& damage() const { return damage_; }

 private:
  std::string path_;
  Progress* progress_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  uint64_t taken_ = 0;  // of the file
  uint64_t given_ = 0;
  std::string damage_;
};

}  // namespace clprof::input
