#pragma once

#include <sched.h>

#include <array>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>

namespace clprof {

// Blocks that one thread fills and another uses, each in turn.
template <class Block>
class BlockRing {
 public:
  // Each of these two waits for a block, and returns null once the ring is closed and has none for it.
  Block* next_to_fill() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || filled_ - used_ < blocks_.size(); });
    return is_closed_ ? nullptr : &blocks_[filled_ % blocks_.size()];
  }
  Block* next_to_use() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || used_ < filled_; });
    return used_ < filled_ ? &blocks_[used_ % blocks_.size()] : nullptr;
  }

  void filled() {
    change([&] { ++filled_; });
  }
  void used() {
    change([&] { ++used_; });
  }
  void close() {
    change([&] { is_closed_ = true; });
  }

 private:
  void change(auto&& apply) {
    {
      const std::lock_guard lock(mutex_);
      apply();
    }
    changed_.notify_one();
  }

  std::array<Block, 4> blocks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t filled_ = 0;
  size_t used_ = 0;
  bool is_closed_ = false;
};

inline bool has_second_core() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) > 1;
}

// Calls `use` on each block that `fill` makes, in order, until `fill` returns false for its last.
// After the first block, `fill` runs ahead on another thread, if a thread and a core can be had. Either may
// throw.
template <class Block>
void make_ahead(auto&& fill, auto&& use) {
  using Ring = BlockRing<Block>;
  using Closer = std::unique_ptr<Ring, decltype([](Ring* ring) { ring->close(); })>;
  Ring ring;
  Block& first = *ring.next_to_fill();
  if (!fill(first)) return use(first);
  ring.filled();

  const auto policy = has_second_core() ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::future<void> filler = std::async(policy, [&] {
    const Closer closer(&ring);
    for (bool has_more = true; has_more; ring.filled()) {
      Block* const block = ring.next_to_fill();
      if (!block) return;
      has_more = fill(*block);
    }
  });
  const Closer closer(&ring);  // before the future's destructor waits
  if (filler.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) {
    for (bool has_more = true; use(first), has_more;) has_more = fill(first);
    return;
  }
  for (; Block* const block = ring.next_to_use(); ring.used()) use(*block);
  filler.get();
}

}  // namespace clprof
