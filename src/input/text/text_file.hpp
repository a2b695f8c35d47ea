#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "support/progress.hpp"

namespace clprof::input {

// A file, or a member of a zip archive.
struct Location {
  struct Member {
    uint64_t directory_offset = 0;
    uint64_t number = 0;
    uint64_t count = 0;  // of the archive's members
    uint64_t compressed_size = 0;
    std::string name;
  };

  std::string path;
  std::optional<Member> member;

  // As the user is told it: "traces.zip/rank0.json".
  std::string name() const { return member ? path + "/" + member->name : path; }
};

// The files in a zip archive, or none if this is not one. Throws Error if it cannot be listed.
std::optional<std::vector<Location>> members_of_zip(const std::string& path);

// A file that may be compressed by gzip or zstd, read from start to end.
class TextFile {
 public:
  // Real traces shrink 10 to 50 times.
  static constexpr uint64_t kMostGrowth = 200, kAlwaysTaken = 64 << 20;

  // `progress`, if given, advances by the size of the file.
  explicit TextFile(const Location& location, Progress* progress = nullptr);
  ~TextFile();

  // Fewer than `size` only at the end, and where damage begins. Throws Error if the text grows past the
  // limit.
  size_t read(char* bytes, size_t size);
  bool is_compressed() const { return is_compressed_; }
  // Why the compressed data ended early. Empty if they did not.
  const std::string& damage() const { return damage_; }

  class Source;
  class Decoder;

 private:
  bool refill();

  std::string name_;
  Progress* progress_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<Decoder> decoder_;
  std::string block_;
  std::string_view unread_;  // of the block
  bool is_compressed_;
  uint64_t always_taken_;
  uint64_t taken_ = 0;  // of the file
  uint64_t given_ = 0;
  std::string damage_;
};

}  // namespace clprof::input
