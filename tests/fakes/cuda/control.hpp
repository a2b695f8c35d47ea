// What a test program can make the stand-in GPU do, beside the driver's own API.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <shared_mutex>
#include <vector>

namespace fake_cuda {

// All times are made up. A kernel of the null module runs for as many nanoseconds as its first argument says.
// Others follow FAKE_CUDA_KERNELS, such as "gemm=50000,spin=argument,faulty=fault": the first rule for a part
// of their name. Anything else takes this long.
inline constexpr uint64_t kDefaultDuration = 1000;
// A kernel of this name always writes to an illegal address.
inline constexpr const char* kFaultingKernel = "wild";

enum class Pace {
  prompt,   // work starts as soon as its stream is free
  queued,   // work starts only when someone waits for it
  hung,     // work never ends, and neither does a wait
  replayed  // calls make no work, since the records come from a capture
};

void set_pace(Pace pace);
// As after an illegal address in a kernel.
void fault();
// As the driver's exit handler does. A later call fails the test.
void shut_down();
// The next records find no room on the device.
void drop_records(size_t count);
// As when CUPTI runs out of memory: it tells a subscriber that has asked, and finalizes itself.
void fail_fatally();
// Every callback runs under this lock, shared, and so may a caller of the driver, as under lazy loading. A
// library's constructor needs it alone, while it holds the dynamic loader's lock.
std::shared_mutex& code_lock();
void register_code();
bool is_registering_code();
// As with a CUPTI that is older than the program.
void hide_calls(bool hidden);
void set_next_correlation(uint32_t id);
CUstream stream_with_id(uint32_t id);

// The times in it are on CLOCK_MONOTONIC.
void replay_record(std::vector<uint8_t> bytes);
void replay_end_of_buffer();

inline uint64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

}  // namespace fake_cuda
