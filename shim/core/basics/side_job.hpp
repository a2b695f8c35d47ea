#pragma once

#include <memory>

#include "core/basics/semaphore.hpp"
#include "log/write/file_thread.hpp"

namespace clprof::shim {

// For work that cannot be interrupted: it gets a thread, which is waited for until the deadline and then left
// to itself. A timed join would do, but ThreadSanitizer does not know that call, and ends a host that uses
// it.
inline void run_side_job(void (*work)(), uint64_t deadline) {
  struct Job {
    void (*work)();
    Semaphore is_done;
    std::shared_ptr<Job> itself;  // while its thread runs
  };
  const auto job = std::make_shared<Job>();
  job->work = work;
  job->itself = job;
  const auto run = [](void* state) -> void* {
    const std::shared_ptr<Job> own = std::move(static_cast<Job*>(state)->itself);
    own->work();
    own->is_done.post();
    return nullptr;
  };
  pthread_t thread{};
  if (!log::start_deaf_thread(thread, run, job.get())) return job->itself.reset();
  pthread_detach(thread);
  job->is_done.wait_until(deadline);
}

}  // namespace clprof::shim
