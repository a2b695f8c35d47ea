// A preload. While there is a file named `stall`, writes to a log hang, as on a file server that has gone.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  std::array<char, 7> start{};
  const bool is_log =
      pread(file, start.data(), start.size(), 0) > 0 && std::string_view(&start[1], 6) == "CLPROF";
  while (is_log && access("stall", F_OK) == 0) usleep(1000);
  return syscall(SYS_pwrite64, file, bytes, size, offset);
}
