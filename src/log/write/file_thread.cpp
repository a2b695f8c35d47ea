#include "log/write/file_thread.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "log/descriptor.hpp"

namespace clprof::log {
namespace {

void wait_for(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) {
  }
}

}  // namespace

bool start_deaf_thread(pthread_t& thread, void* (*run)(void*), void* argument) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool has_started = pthread_create(&thread, nullptr, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return has_started;
}

// Before Linux 5.9 the table can only be copied, and a copy that stayed open would keep a pipe from ending.
bool leave_hosts_descriptors() {
  constexpr long kCloseRange = 436, kUnshare = 2;  // on every processor; older headers lack them
  if (syscall(kCloseRange, 0, ~0U, kUnshare) == 0) return true;
  if (access("/proc/thread-self/fd", R_OK) != 0 || unshare(CLONE_FILES) != 0) return false;
  syscall(SYS_close, 0);  // in case the table is full
  each_name_in("/proc/thread-self/fd", [](int folder, const char* name) {
    const long number = std::strtol(name, nullptr, 10);
    if (*name != '.' && number != folder) syscall(SYS_close, number);
  });
  return true;
}

FileThread::FileThread() {
  const QuietScope quiet;
  sem_init(&has_work_, 0, 0);
  sem_init(&is_done_, 0, 0);
  is_running_ = start_deaf_thread(thread_, serve, this);
}

void* FileThread::serve(void* self) {
  FileThread& thread = *static_cast<FileThread*>(self);
  pthread_setname_np(pthread_self(), "clprof files");
  leave_hosts_descriptors();
  for (wait_for(thread.has_work_); thread.work_; wait_for(thread.has_work_)) {
    try {
      (*thread.work_)();
    } catch (...) {
      thread.failure_ = std::current_exception();
    }
    sem_post(&thread.is_done_);
  }
  return nullptr;
}

void FileThread::hand_over(const std::function<void()>& work) {
  const QuietScope quiet;
  if (!is_running_) return work();
  work_ = &work;
  sem_post(&has_work_);
  wait_for(is_done_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void FileThread::stop() {
  if (!std::exchange(is_running_, false)) return;
  const QuietScope quiet;
  work_ = nullptr;
  sem_post(&has_work_);
  pthread_join(thread_, nullptr);
}

}  // namespace clprof::log
