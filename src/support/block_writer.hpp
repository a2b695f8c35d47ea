#pragma once

#include <future>
#include <vector>

#include "support/output_file.hpp"

namespace clprof {

// Gathers text in blocks. One is written on another thread while the next is filled.
class BlockWriter {
 public:
  explicit BlockWriter(OutputFile& out) : out_(out) {}

  // Where up to `size` bytes may be put. `advance_to` then tells where they ended.
  char* reserve(size_t size) {
    if (used_ + size > filling_.size()) start_block(size);
    return filling_.data() + used_;
  }
  void advance_to(const char* end) { used_ = end - filling_.data(); }

  // Throws an Error if a write failed, as `reserve` may.
  void finish() {
    start_block(0);
    written_.get();
  }

 private:
  static constexpr size_t kBlockSize = 2 << 20;

  [[gnu::noinline]] void start_block(size_t size) {
    if (written_.valid()) written_.get();
    filling_.swap(writing_);
    written_ = std::async([this, used = used_] { out_.write({writing_.data(), used}); });
    filling_.resize(std::max(kBlockSize, size));
    used_ = 0;
  }

  OutputFile& out_;
  std::vector<char> filling_;
  std::vector<char> writing_;
  size_t used_ = 0;
  std::future<void> written_;  // last, since its destructor waits for the thread
};

}  // namespace clprof
