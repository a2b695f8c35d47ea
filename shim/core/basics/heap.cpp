// Our objects do not come from the host's allocator, which may lack some of glibc's functions, and which
// would set aside 64 MiB of address space for each thread of ours. The export map keeps these to ourselves.
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "core/basics/keep_errno.hpp"
#include "core/basics/light_mutex.hpp"
#include "core/basics/per_process.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kLargest = 32 << 10, kRegion = 256 << 10;

struct alignas(__STDCPP_DEFAULT_NEW_ALIGNMENT__) Block {
  size_t size;  // with this header
  Block* next_free;
};

// The child of a fork starts a new heap, into which it may free what it has inherited.
struct Heap {
  LightMutex mutex;
  std::array<Block*, 64> free{};
  char* unused = nullptr;
  size_t unused_size = 0;
};
CLPROF_PER_PROCESS Heap heap;

// Four sizes to each doubling, so that at most a fifth is wasted.
struct SizeClass {
  explicit SizeClass(size_t least) {
    const size_t units = (least - 1) / sizeof(Block);
    const int shift = std::bit_width(units | 4) - 3;
    index = 4 * shift + (units >> shift);
    size = ((units >> shift) + 1) * sizeof(Block) << shift;
  }
  size_t index, size;
};

void* map_memory(size_t size) {
  const KeepErrno keep_errno;
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

void* small_block(SizeClass kind) {
  const std::lock_guard lock(heap.mutex);
  if (Block*& first = heap.free[kind.index]) return std::exchange(first, first->next_free);
  if (heap.unused_size < kind.size) {
    heap.unused = static_cast<char*>(map_memory(kRegion));
    heap.unused_size = heap.unused ? kRegion : 0;
    if (!heap.unused) return nullptr;
  }
  heap.unused_size -= kind.size;
  return std::exchange(heap.unused, heap.unused + kind.size);
}

void* allocate(size_t wanted) {
  if (wanted > SIZE_MAX / 2) return nullptr;
  const size_t least = wanted + sizeof(Block);
  const size_t size = least > kLargest ? least : SizeClass(least).size;
  void* const memory = least > kLargest ? map_memory(size) : small_block(SizeClass(least));
  return memory ? new (memory) Block{size, nullptr} + 1 : nullptr;
}

void release(void* object) {
  if (!object) return;
  Block* const block = static_cast<Block*>(object) - 1;
  if (block->size > kLargest) return void(munmap(block, block->size));
  const std::lock_guard lock(heap.mutex);
  block->next_free = std::exchange(heap.free[SizeClass(block->size).index], block);
}

}  // namespace
}  // namespace clprof::shim

// The C++ runtime builds the forms for arrays and `nothrow` on these.
[[gnu::noinline]] void* operator new(size_t size) {
  void* const object = clprof::shim::allocate(size);
  if (!object) throw std::bad_alloc();
  return object;
}
[[gnu::noinline]] void operator delete(void* object) noexcept { clprof::shim::release(object); }
[[gnu::noinline]] void operator delete(void* object, size_t) noexcept { clprof::shim::release(object); }

// The runtime's own would call aligned_alloc and free, which need not be the same allocator's.
void* operator new(size_t size, std::align_val_t alignment) {
  const auto align = static_cast<uintptr_t>(alignment);
  void* const whole = operator new(size + align);
  auto** const object = reinterpret_cast<void**>((reinterpret_cast<uintptr_t>(whole) + align) & ~(align - 1));
  object[-1] = whole;
  return object;
}
void operator delete(void* object, std::align_val_t) noexcept {
  if (object) operator delete(static_cast<void**>(object)[-1]);
}
void operator delete(void* object, size_t, std::align_val_t alignment) noexcept {
  operator delete(object, alignment);
}
