#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <exception>
#include <functional>

namespace clprof::log {

// A thread with a table of descriptors of its own. The host can neither close nor reuse what is opened there,
// and its own files get the numbers that they get without us. The host's files, stderr included, are not open
// there.
class FileThread {
 public:
  FileThread();
  ~FileThread() { stop(); }
  FileThread(const FileThread&) = delete;
  FileThread& operator=(const FileThread&) = delete;

  // Waits for `work`. With no thread, the caller does it. One caller at a time.
  template <class Work>
  auto run(Work&& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      hand_over(std::ref(work));
    } else {
      decltype(work()) result{};
      run([&] { result = work(); });
      return result;
    }
  }
  // Closes all that was opened there.
  void stop();
  bool is_running() const { return is_running_; }

 private:
  void hand_over(const std::function<void()>& work);
  static void* serve(void* self);

  pthread_t thread_{};
  bool is_running_ = false;
  sem_t has_work_{}, is_done_{};
  const std::function<void()>* work_ = nullptr;
  std::exception_ptr failure_;
};

// Starts a thread that takes no signal.
bool start_deaf_thread(pthread_t& thread, void* (*run)(void*), void* argument);
// Gives the calling thread an empty table of its own, unless a sandbox forbids that: then it returns false.
bool leave_hosts_descriptors();

}  // namespace clprof::log
