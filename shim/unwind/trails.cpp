#include "unwind/trails.hpp"

#include <algorithm>

#include "core/basics/spare_stack.hpp"
#include "core/linking/libraries.hpp"
#include "unwind/unwinder.hpp"

namespace clprof::shim {
namespace {

using Mark = Trail::Mark;

constexpr size_t kMostBytes = 8 << 20;
// With alloca, the same calls lie in ever new places.
constexpr uint32_t kMostOfOneStack = 32;

uint64_t root_key(uint64_t digest, Trailhead head) {
  return mix(mix(digest, reinterpret_cast<uintptr_t>(head.anchor)), reinterpret_cast<uintptr_t>(head.caller));
}

// A long way up may lead to another stack, which could be gone the next time.
bool is_on_same_stack(uintptr_t inner, uintptr_t outer) {
  constexpr uintptr_t kLargestFrame = 1 << 19;
  return outer > inner && (outer - inner <= kLargestFrame ||
                           (inner - room.lowest < room.size && outer - room.lowest < room.size));
}

struct Return {
  uintptr_t slot;
  const void* address;
};

// Those above the anchor, innermost first. None if they do not all lie on one stack.
std::vector<Return> returns_above(uintptr_t anchor, size_t most) {
  struct Walk {
    uintptr_t anchor;
    size_t most;
    std::vector<Return> found;
    processor::ReturnSlots slots{};
  } walk{anchor, most};
  walk.found.reserve(most);
  const auto note = [](_Unwind_Context* frame, void* state) {
    auto& [bottom, wanted, found, slots] = *static_cast<Walk*>(state);
    int is_interrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    if (address == 0 || found.size() == wanted) return _URC_END_OF_STACK;
    const uintptr_t slot = slots.next(frame);
    if (found.empty() && (slot != 0 ? slot : _Unwind_GetCFA(frame)) <= bottom) return _URC_NO_REASON;
    if (is_interrupted || !is_on_same_stack(found.empty() ? bottom : found.back().slot, slot) ||
        slot - bottom > UINT32_MAX ||
        _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(processor::clprof_call_on_stack)) {
      found.clear();
      return _URC_END_OF_STACK;
    }
    found.push_back({slot, reinterpret_cast<const void*>(address)});
    return _URC_NO_REASON;
  };
  walk_frames(note, &walk);
  return std::move(walk.found);
}

// Leaves out what need not be checked: the frames up to a known caller, and those that start every thread.
std::span<const Return> telling_part(std::span<const Return> all, const void* caller, bool is_whole) {
  const auto outside = std::ranges::find_if(all, [](const Return& each) { return !is_ours(each.address); });
  if (outside != all.end() && outside->address == caller) all = {outside + 1, all.end()};
  const auto is_in_libc = [&](size_t from_end) {
    const LibraryPointer library =
        from_end <= all.size() ? library_at(all[all.size() - from_end].address) : nullptr;
    return library && library->file_name().starts_with("libc.so");
  };
  // The main thread's outermost is the program's own _start.
  size_t starters = 0;
  if (is_whole && is_in_libc(2)) starters = is_in_libc(3) ? 3 : 2;
  return all.first(all.size() - starters);
}

}  // namespace

constinit Trail Trails::none{.next = &none};

void Trails::expect(Trail& trail) {
  if (latest != &none) latest->next = &trail;
  latest = &trail;
}

Trail* Trails::search(uint64_t& key, Trailhead head) {
  while (Trail* const* const known = kept_.by_key.find_in_loop(key)) {
    const Mark* const missing = (*known)->first_missing(head.anchor);
    if (!missing) return *known;
    key = mix(key, uint64_t{missing->offset} << 32 | missing->found_from(head.anchor));
  }
  return nullptr;
}

uint32_t Trails::find(uint64_t digest, Trailhead head) {
  if (const uint64_t epoch = address_epoch.load(std::memory_order_relaxed); epoch != kept_.epoch) {
    forget_expected();
    if (kept_.bytes != 0) kept_ = {};
    kept_.epoch = epoch;
  }
  uint64_t key = root_key(digest, head);
  Trail* const trail = search(key, head);
  if (!trail) return 0;
  if (digest == kPlain) {
    expect(*trail);
  } else {
    // The host's work between two such calls empties the cache.
    constexpr size_t kLine = 64, kLines = 6;
    __builtin_prefetch(trail + 1);
    const Mark* end = trail->marks;
    while (end->offset != 0) ++end;
    for (size_t line = 1; line <= kLines; ++line)
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(end) + line * kLine));
  }
  return trail->stack;
}

// They lie in the order in which the program first came to them.
const Mark* Trails::store(std::span<const Mark> marks) {
  constexpr size_t kLargestBlock = 1 << 13;
  auto& blocks = kept_.blocks;
  if (blocks.empty() || blocks.back().capacity() - blocks.back().size() < marks.size()) {
    const size_t size = std::clamp(kept_.bytes / sizeof(Mark), marks.size(), kLargestBlock);
    blocks.emplace_back().reserve(size);
  }
  return &*blocks.back().insert(blocks.back().end(), marks.begin(), marks.end());
}

void Trails::keep(uint64_t digest, Trailhead head, const Unwound& unwound) {
  const uint32_t* const known = kept_.counts.find(unwound.addresses);
  const uint32_t count = known ? *known : 0;
  uint64_t key = root_key(digest, head);
  if (unwound.stack == 0 || count == kMostOfOneStack || kept_.bytes > kMostBytes || search(key, head)) return;

  const auto anchor = reinterpret_cast<uintptr_t>(head.anchor);
  const std::vector<Return> returns = returns_above(anchor, unwound.frames);
  // A stack that cannot be marked is not tried again.
  kept_.counts.set(unwound.addresses, returns.empty() ? kMostOfOneStack : count + 1);
  kept_.bytes += 2 * sizeof(Trail);  // with its entries in the maps
  if (returns.empty()) return;
  std::vector<Mark> marks;
  for (const auto& [slot, address] : telling_part(returns, head.caller, returns.size() < unwound.frames))
    marks.push_back(
        {static_cast<uint32_t>(slot - anchor), static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address))});
  marks.emplace_back();
  kept_.bytes += marks.size() * sizeof(Mark);
  Trail& trail = kept_.trails.emplace_back(Trail{head, kept_.epoch, store(marks), &none, unwound.stack});
  kept_.by_key.set(key, &trail);
  if (digest == kPlain) expect(trail);
}

}  // namespace clprof::shim
