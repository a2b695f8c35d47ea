#include "core/basics/spare_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "core/basics/thread_id.hpp"
#include "core/processor/processor.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the dynamic loader defines it
extern "C" [[gnu::visibility("default")]] void* __libc_stack_end;

namespace clprof::shim {
namespace {

constexpr size_t kEnough = 64 << 10;
// The driver runs there too, and its compiler expects as much as a main thread has.
constexpr size_t kForDriver = 8 << 20;
constexpr size_t kForOurselves = 256 << 10, kGuardSize = 64 << 10;

constinit std::array<std::atomic<char*>, 64> spares{};

// Bound at load: the first call of a function that is bound lazily takes kilobytes of stack.
constinit volatile struct {
  decltype(&mmap) map;
  decltype(&mprotect) protect;
  decltype(&munmap) unmap;
  decltype(&__errno_location) error_number;
} libc{mmap, mprotect, munmap, __errno_location};

class SpareStack {
 public:
  explicit SpareStack(size_t size) : size_(size) {
    for (auto spare = spares.begin(); is_kept() && !memory_ && spare != spares.end(); ++spare) {
      if (spare->load(std::memory_order_relaxed)) memory_ = spare->exchange(nullptr);
    }
    if (memory_) return;
    const int error = *libc.error_number();
    void* const fresh = libc.map(nullptr, size_, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (fresh != MAP_FAILED) libc.protect(memory_ = static_cast<char*>(fresh), kGuardSize, PROT_NONE);
    *libc.error_number() = error;
  }
  ~SpareStack() {
    for (auto spare = spares.begin(); is_kept() && memory_ && spare != spares.end(); ++spare) {
      if (char* none = nullptr; spare->compare_exchange_strong(none, memory_)) return;
    }
    if (memory_) libc.unmap(memory_, size_);
  }
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;

  void run(void (*work)(void*), void* state) const {
    memory_ ? processor::clprof_call_on_stack(state, work, memory_ + size_) : work(state);
  }

 private:
  bool is_kept() const { return size_ == kForDriver; }

  const size_t size_;
  char* memory_ = nullptr;
};

// For the main thread, pthread_getattr_np would open a file.
void measure(void*) {
  constexpr rlim_t kMostAssumed = 1 << 30;
  const int error = errno;
  void* lowest = nullptr;
  size_t size = 0;
  if (rlimit limit{}; thread_id() == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
    size = std::min(limit.rlim_cur, kMostAssumed) * 3 / 4;  // the arguments may take a quarter
    lowest = static_cast<char*>(__libc_stack_end) - size;
  } else if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
  }
  room = {reinterpret_cast<uintptr_t>(lowest) + kEnough, size - std::min(size, kEnough)};
  errno = error;
}

}  // namespace

void run_on_spare_stack(void (*work)(void*), void* state) { SpareStack(kForOurselves).run(work, state); }

// A garbage collector may not expect a thread to leave its stack, so only a thread that must does.
void make_room_for(void (*work)(void*), void* state) {
  if (room.lowest == 0) SpareStack(kForOurselves).run(measure, nullptr);
  has_room() ? work(state) : SpareStack(kForDriver).run(work, state);
}

}  // namespace clprof::shim
