// The threads that we start. None of them takes a signal.
//
// Files are opened only on file threads, whose table of descriptors is not the host's. The host can neither
// close nor reuse what is opened there, and its own files get the numbers that they get without us. The
// host's files, stderr included, are not open there.
#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

namespace clprof::shim {

enum class Descriptors : uint8_t { hosts, own };

// False if there is no thread to be had.
bool start_own_thread(const char* name, Descriptors descriptors, std::function<void()> work);

// For work that cannot be interrupted: it is waited for until the deadline, and then left to itself.
void run_side_job(std::function<void()> work, uint64_t deadline,
                  Descriptors descriptors = Descriptors::hosts);

// Waits for `work`. With no thread to be had, the caller does it.
void hand_to_file_thread(const std::function<void()>& work);
template <class Work>
auto on_file_thread(Work&& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    hand_to_file_thread(std::ref(work));
  } else {
    decltype(work()) result{};
    on_file_thread([&] { result = work(); });
    return result;
  }
}
// On a file thread: false where a sandbox has kept it in the host's table.
bool has_own_descriptors();
// From work that uses malloc, which gives its thread an arena of glibc's. The thread then ends with that
// work, and leaves the arena to the next that needs one.
void retire_file_thread();

// A thread that leaves the host's table holds the host's files for an instant, and so their locks. So a
// process that records leaves it once, and keeps a few file threads waiting for work.
void keep_file_threads();
void dismiss_file_threads();

// Whether the host's threads have all ended, the main one by pthread_exit.
bool are_only_own_threads_left();

}  // namespace clprof::shim
