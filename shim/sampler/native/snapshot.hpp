// Has the kernel copy the registers and the stack of a thread that is running. The thread gets no signal, and
// none of its system calls is cut short.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/processor/registers.hpp"

namespace clprof::shim::sampler {

struct Snapshot {
  static constexpr size_t kStackSize = 16 << 10;

  processor::Registers registers;
  size_t words = 0;  // that have been copied, from the stack pointer up
  std::array<uintptr_t, kStackSize / sizeof(uintptr_t)> stack{};
};

// A perf event on one thread, which is off between snapshots. For a thread with descriptors of its own.
class Camera {
 public:
  explicit Camera(uint32_t thread);
  ~Camera();
  Camera(const Camera&) = delete;
  Camera& operator=(const Camera&) = delete;

  // The errno with which the kernel refused it, or zero.
  int error() const { return error_; }
  // False if the thread did not run its own code within a moment.
  bool take(Snapshot& snapshot);

 private:
  bool read_first(Snapshot& snapshot);

  long event_ = -1;
  char* ring_ = nullptr;
  int error_ = 0;
};

}  // namespace clprof::shim::sampler
