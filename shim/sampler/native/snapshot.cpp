#include "sampler/native/snapshot.hpp"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>

namespace clprof::shim::sampler {
namespace {

// In nanoseconds: of the thread's running until the copy is made, and of our wait for that.
constexpr uint64_t kPeriod = 30'000;
constexpr long kLongestWait = 500'000;

size_t page_size() { return sysconf(_SC_PAGESIZE); }
// It has room for one copy, so the kernel makes no more while we wake up.
size_t ring_size() { return std::max(2 * Snapshot::kStackSize, page_size()); }

long open_event(uint32_t thread, bool counts_kernel) {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.size = PERF_ATTR_SIZE_VER3;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = kPeriod;
  event.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = processor::kSampledRegisters;
  event.sample_stack_user = Snapshot::kStackSize;
  event.disabled = event.exclude_hv = 1;
  event.exclude_kernel = !counts_kernel;
  event.wakeup_events = 1;
  return syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

}  // namespace

// Only with privileges can a thread be caught inside a long system call.
Camera::Camera(uint32_t thread) : event_(open_event(thread, true)) {
  if (event_ < 0) event_ = open_event(thread, false);
  const long ring = event_ < 0 ? -1
                               : syscall(SYS_mmap, nullptr, page_size() + ring_size(), PROT_READ | PROT_WRITE,
                                         MAP_SHARED, event_, 0L);
  if (ring == -1) {
    error_ = event_ >= 0 ? ENOMEM : errno;
  } else {
    ring_ = reinterpret_cast<char*>(ring);
  }
}

Camera::~Camera() {
  if (ring_) syscall(SYS_munmap, ring_, page_size() + ring_size());
  if (event_ >= 0) syscall(SYS_close, event_);
}

// PERF_EVENT_IOC_REFRESH would turn the event off by itself, but in some kernels that stops the clock's timer
// from inside its own handler, which hangs the machine.
bool Camera::take(Snapshot& snapshot) {
  pollfd ready{.fd = static_cast<int>(event_), .events = POLLIN};
  timespec none{}, limit{.tv_nsec = kLongestWait};
  syscall(SYS_ppoll, &ready, 1, &none, nullptr, 0);  // for a copy that came after the last wait had ended
  if (syscall(SYS_ioctl, event_, PERF_EVENT_IOC_ENABLE, 0) != 0) return false;
  syscall(SYS_ppoll, &ready, 1, &limit, nullptr, 0);
  syscall(SYS_ioctl, event_, PERF_EVENT_IOC_DISABLE, 0);
  return read_first(snapshot);
}

bool Camera::read_first(Snapshot& snapshot) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring_);
  const char* const data = ring_ + page_size();
  const size_t size = ring_size();
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  const auto copy = [&](void* to, uint64_t from, size_t count) {
    const size_t start = from % size, first = std::min(count, size - start);
    std::memcpy(to, data + start, first);
    std::memcpy(static_cast<char*>(to) + first, data, count - first);
  };
  struct {
    perf_event_header header;
    uint64_t abi;
    std::array<uint64_t, std::popcount(processor::kSampledRegisters)> registers;
    uint64_t stack_size;
  } sample{};
  bool is_found = false;
  for (uint64_t at = control.data_tail; at < head && !is_found;
       at += std::max<size_t>(sample.header.size, 1)) {
    copy(&sample, at, sizeof sample);
    is_found = sample.header.type == PERF_RECORD_SAMPLE && sample.abi == PERF_SAMPLE_REGS_ABI_64 &&
               sample.stack_size == Snapshot::kStackSize;
    if (!is_found) continue;
    uint64_t filled = 0;
    copy(&filled, at + sizeof sample + Snapshot::kStackSize, sizeof filled);
    snapshot.registers = processor::from_sampled(sample.registers.data());
    snapshot.words = std::min<size_t>(filled, Snapshot::kStackSize) / sizeof(uintptr_t);
    copy(snapshot.stack.data(), at + sizeof sample, snapshot.words * sizeof(uintptr_t));
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return is_found;
}

}  // namespace clprof::shim::sampler
