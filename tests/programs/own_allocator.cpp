// A preload that replaces malloc but not aligned_alloc, as some builds of jemalloc do. It aborts if it is
// given memory that is not its own.
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

namespace {

std::array<char, 256 << 20> arena;
std::atomic<size_t> used;

size_t& size_of(void* block) { return static_cast<size_t*>(block)[-1]; }

}  // namespace

extern "C" {

void* memalign(size_t alignment, size_t size) {
  constexpr size_t kHeader = 16;
  alignment = alignment < kHeader ? kHeader : alignment;
  char* block = arena.data() + used.fetch_add(size + alignment + kHeader) + kHeader;
  block += -reinterpret_cast<uintptr_t>(block) % alignment;
  size_of(block) = size;
  return block;
}
void* malloc(size_t size) { return memalign(1, size); }
void* calloc(size_t count, size_t size) { return memalign(1, count * size); }
void* realloc(void* old, size_t size) {
  return old ? std::memcpy(malloc(size), old, size_of(old) < size ? size_of(old) : size) : malloc(size);
}
void free(void* block) {
  if (block && (block < arena.begin() || block >= arena.end())) __builtin_trap();
}
}
