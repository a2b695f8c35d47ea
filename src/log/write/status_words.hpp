#pragma once

#include <atomic>

#include "log/format.hpp"

namespace clprof::log {

// The status words of a header in memory. Safe from any thread, and in a signal handler.
class StatusWords {
 public:
  using Words = decltype(FileHeader::status);

  explicit StatusWords(FileHeader& header) : words_(&header.status) {}

  uint64_t get(Status which) const { return status_value(word(which).load()); }
  void set(Status which, uint64_t value) const { word(which) = status_word(value); }
  void raise(Status which, uint64_t value) const {
    uint64_t old = word(which).load(std::memory_order_relaxed);
    while (status_value(old) < value && !word(which).compare_exchange_weak(old, status_word(value))) {
    }
  }
  Words copy() const {
    Words words{};
    for (size_t i = 0; i < words.size(); ++i) words[i] = word(static_cast<Status>(i)).load();
    return words;
  }

 private:
  std::atomic_ref<uint64_t> word(Status which) const {
    return std::atomic_ref((*words_)[static_cast<size_t>(which)]);
  }

  Words* words_;
};

}  // namespace clprof::log
