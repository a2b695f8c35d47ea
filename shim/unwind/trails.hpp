// Knows a native stack again without unwinding it. A trail is where its return addresses lay the last time.
#pragma once

#include <deque>
#include <vector>

#include "core/basics/digest_map.hpp"
#include "core/processor/processor.hpp"
#include "core/thread/frame.hpp"

namespace clprof::shim {

// Where a hook stands. Only what lies above the anchor counts.
struct Trailhead {
  const void* anchor = nullptr;  // the address of the hook's frame
  const void* caller = nullptr;  // the entry point's return address, or null

  bool operator==(const Trailhead&) const = default;
};

struct Trail {
  // Small, since reading them from memory is most of the cost.
  struct Mark {
    uint32_t offset;   // above the anchor; zero ends the trail
    uint32_t address;  // its low bits

    uint32_t found_from(const void* anchor) const {
      return static_cast<uint32_t>(processor::stack_word_at(reinterpret_cast<uintptr_t>(anchor) + offset));
    }
  };

  // Null if all are there. From the innermost out, so that each match shows that the next place is still on
  // the stack.
  [[gnu::always_inline]] const Mark* first_missing(const void* anchor) const {
#pragma GCC unroll 4
    for (const Mark* mark = marks; mark->offset != 0; ++mark) {
      if (mark->found_from(anchor) != mark->address) [[unlikely]] {
        return mark;
      }
    }
    return nullptr;
  }

  Trailhead head;
  uint64_t epoch = 0;
  const Mark* marks = nullptr;
  Trail* next = nullptr;  // the one that came after it the last time
  uint32_t stack = 0;
};

// One thread's, as a tree of decisions: the word that is found in place of a mark leads to the next trail to
// try. `digest` stands for all else that a stack's id depends on, and is `kPlain` if there is nothing.
class Trails {
 public:
  static constexpr uint64_t kPlain = 0;

  Trails() = default;
  ~Trails() { forget_expected(); }
  Trails(const Trails&) = delete;
  Trails& operator=(const Trails&) = delete;

  // The present stack's, if that is the plain one that came next the last time. Else null.
  [[gnu::always_inline]] static const Trail* take_expected(Trailhead head) {
    Trail* const trail = latest->next;
    if (trail->head != head || trail->epoch != address_epoch.load(std::memory_order_relaxed) ||
        trail->first_missing(head.anchor)) [[unlikely]] {
      return nullptr;
    }
    return latest = trail;
  }
  static void forget_expected() { latest = &none; }

  // The id that was kept for the present stack, or zero.
  uint32_t find(uint64_t digest, Trailhead head);
  struct Unwound {
    uint32_t stack = 0;
    uint64_t addresses = 0;  // a digest of those that gave the id, and of `digest`
    size_t frames = 0;       // how many of them there may be
  };
  // Once it is full it keeps no more, until the epoch changes.
  void keep(uint64_t digest, Trailhead head, const Unwound& unwound);

 private:
  // Null if there is none. Then `key` is where it belongs.
  Trail* search(uint64_t& key, Trailhead head);
  const Trail::Mark* store(std::span<const Trail::Mark> marks);
  static void expect(Trail& trail);

  [[gnu::visibility("hidden")]] static constinit Trail none;
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local Trail* latest = &none;

  struct Kept {
    DigestMap<Trail*> by_key;
    DigestMap<uint32_t> counts;  // by `Unwound::addresses`
    std::deque<Trail> trails;
    std::vector<std::vector<Trail::Mark>> blocks;  // which never move
    size_t bytes = 0;
    uint64_t epoch = 0;
  };
  Kept kept_;
};

}  // namespace clprof::shim
