#include "unwind/trails.hpp"

#include <algorithm>
#include <span>

#include "core/processor/processor.hpp"
#include "core/thread/frame.hpp"
#include "unwind/unwinder.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kMostMarks = 1 << 20;
// One line of Python can reach the same depth by different ways.
constexpr uint64_t kMostWays = 8;

uint64_t key_of(uint64_t digest, const void* anchor, uint64_t way) {
  return mix(digest, reinterpret_cast<uintptr_t>(anchor) + way);
}

}  // namespace

// From the innermost out, so that each match shows that the next place is still on the stack.
bool Trails::is_present(const Trail& trail, const void* anchor) const {
  auto slot = reinterpret_cast<uintptr_t>(anchor);
  for (const Mark& mark : std::span(marks_).subspan(trail.first_mark, trail.marks)) {
    if (static_cast<uint16_t>(processor::stack_word_at(slot += mark.words * sizeof slot)) != mark.address)
      return false;
  }
  return true;
}

uint32_t Trails::find(uint64_t digest, const void* anchor) {
  for (uint64_t way = 0;; ++way) {
    const Trail* const trail = trails_.find_in_loop(key_of(digest, anchor, way));
    if (!trail) return 0;
    if (!is_present(*trail, anchor)) continue;
    // Marks lie in the order in which the program first came to them.
    constexpr size_t kMarksInLine = 64 / sizeof(Mark);
    const size_t next = trail->first_mark + trail->marks;
    for (size_t at = next; at < std::min(marks_.size(), next + 4 * kMarksInLine); at += kMarksInLine)
      __builtin_prefetch(&marks_[at]);
    return trail->stack;
  }
}

void Trails::keep(uint64_t digest, const void* anchor, size_t frames, uint32_t stack) {
  if (const uint64_t epoch = address_epoch; epoch != epoch_) (*this = {}).epoch_ = epoch;
  uint64_t way = 0;
  for (; const Trail* const known = trails_.find(key_of(digest, anchor, way)); ++way) {
    if (known->stack == 0) return;
  }
  if (way == kMostWays || marks_.size() + frames + trails_.size() > kMostMarks) return;

  struct Walk {
    uintptr_t last_slot;
    size_t frames;
    std::vector<Mark> marks;
    bool is_plain = true;
    processor::ReturnSlots slots{};
  } walk{reinterpret_cast<uintptr_t>(anchor), frames};
  walk.marks.reserve(frames);
  const auto note = [](_Unwind_Context* frame, void* state) {
    auto& [last_slot, most, marks, is_plain, slots] = *static_cast<Walk*>(state);
    int is_interrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    if (address == 0 || marks.size() == most) return _URC_END_OF_STACK;
    const uintptr_t slot = slots.next(frame);
    if (marks.empty() && (slot != 0 ? slot : _Unwind_GetCFA(frame)) <= last_slot) return _URC_NO_REASON;
    const uintptr_t words = (slot - std::exchange(last_slot, slot)) / sizeof slot;
    is_plain = !is_interrupted && slot != 0 && words <= UINT16_MAX;
    marks.push_back({static_cast<uint16_t>(words), static_cast<uint16_t>(address)});
    return is_plain ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  walk_frames(note, &walk);
  // A stack that cannot be marked gets a trail with no id, so that this is not tried again.
  if (!walk.is_plain || walk.marks.empty()) stack = 0, walk.marks.clear();
  const Trail trail{stack, static_cast<uint32_t>(marks_.size()), static_cast<uint32_t>(walk.marks.size())};
  marks_.insert(marks_.end(), walk.marks.begin(), walk.marks.end());
  trails_.set(key_of(digest, anchor, way), trail);
}

}  // namespace clprof::shim
