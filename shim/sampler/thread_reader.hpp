#pragma once

#include <memory>

#include "sampler/native/native_unwinder.hpp"
#include "sampler/python/python_threads.hpp"
#include "sampler/thread_watch.hpp"

namespace clprof::shim::sampler {

// A thread of the host, as one look at it leaves it for the next.
struct WatchedThread {
  WatchedThread(uint32_t thread, bool may_open_files) : id(thread), watch(thread, may_open_files) {}

  uint32_t id;
  ThreadWatch watch;
  PythonThreads::Thread python;
  std::shared_ptr<Camera> camera;
};

// Finds what one thread is doing: its state, its Python frames and its native ones.
class ThreadReader {
 public:
  struct Sight {
    log::ThreadState state{};
    // Outermost first. A native one has its address in memory, and no module yet.
    std::vector<Frame> frames;
    // It got no processor, or moved on, before its native stack could be read.
    bool is_missed = false;
  };

  // With `may_open_files` false there are no stacks.
  ThreadReader(bool may_open_files, bool wants_stacks);

  bool can_read_memory() const { return memory_.has_value(); }
  // Null until `python` has been found, and if it cannot be read.
  PythonThreads* python_threads(const Python* python);
  // Why running native code has no stacks, and what would allow them. Null if it has.
  const char* native_problem() const { return native_problem_; }

  // Call after the thread's `watch.look`.
  const Sight& read(WatchedThread& thread);

 private:
  log::ThreadState state_of(const WatchedThread& thread, const ThreadWatch::Sleep& sleep) const;
  Camera* camera_for(WatchedThread& thread);
  void add_running_frames(WatchedThread& thread);
  void add_sleeping_frames(WatchedThread& thread, const ThreadWatch::Sleep& sleep);
  void add_native_frames();

  const bool wants_stacks_;
  std::optional<OwnMemory> memory_;
  std::optional<PythonThreads> python_;
  std::optional<NativeUnwinder> unwinder_;
  std::vector<std::weak_ptr<Camera>> cameras_;
  bool is_refused_ = false;
  const char* native_problem_ = nullptr;
  Snapshot snapshot_;
  Sight sight_;
};

uint64_t digest_of(std::span<const Frame> frames);

}  // namespace clprof::shim::sampler
