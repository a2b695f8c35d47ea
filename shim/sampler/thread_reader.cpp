#include "sampler/thread_reader.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>

#include "core/linking/libraries.hpp"

namespace clprof::shim::sampler {
namespace {

using log::ThreadState;
using Owner = NativeUnwinder::Owner;

// Each takes locked memory, of which a user has little.
constexpr size_t kMostCameras = 16;

constexpr const char* kFiltered =
    "running native code has no sampled stacks, because a seccomp filter could kill the program for "
    "perf_event_open; run it with no filter, as with Docker's --security-opt seccomp=unconfined";

const char* problem_of(int error) {
  switch (error) {
    case EACCES:
    case EPERM:
      return "running native code has no sampled stacks, because the kernel refuses perf_event_open; "
             "`sysctl kernel.perf_event_paranoid=2` would allow it";
    case ENOMEM:
    case EMFILE:
      return "running native code lacks some sampled stacks, because perf_event_open has run out of locked "
             "memory or descriptors; raise `ulimit -l` and `ulimit -n`";
    default:
      return "running native code has no sampled stacks, because this kernel has no perf events that copy a "
             "stack; Linux with CONFIG_PERF_EVENTS would allow them";
  }
}

}  // namespace

ThreadReader::ThreadReader(bool may_open_files, bool wants_stacks) : wants_stacks_(wants_stacks) {
  if (may_open_files && !memory_.emplace().is_readable()) memory_.reset();
  if (!wants_stacks) return;
  if (memory_) {
    unwinder_.emplace(*memory_);
  } else {
    native_problem_ =
        "native code has no sampled stacks, because a sandbox keeps clprof from reading this process's own "
        "memory; allow close_range and /proc/self/mem";
  }
}

PythonThreads* ThreadReader::python_threads(const Python* python) {
  if (python && memory_ && !python_ && wants_stacks_) python_.emplace(*python, *memory_);
  return python_ ? &*python_ : nullptr;
}

const ThreadReader::Sight& ThreadReader::read(WatchedThread& thread) {
  sight_.frames.clear();
  sight_.is_missed = false;
  if (thread.python.state != 0) sight_.frames = python_->stack(thread.python);
  const ThreadWatch::Sleep sleep = thread.watch.sleep();
  sight_.state = state_of(thread, sleep);
  if (unwinder_ && sight_.state == ThreadState::running) add_running_frames(thread);
  if (sight_.state != ThreadState::blocked) return sight_;
  if (unwinder_) add_sleeping_frames(thread, sleep);
  if (!sight_.frames.empty()) sight_.frames.back().sleep = thread.watch.reason_of(sleep);
  return sight_;
}

ThreadState ThreadReader::state_of(const WatchedThread& thread, const ThreadWatch::Sleep& sleep) const {
  if (thread.python.state == 0) return sleep.is_asleep ? ThreadState::blocked : ThreadState::running;
  if (!sleep.is_asleep)
    return python_->is_collecting_garbage(thread.python) ? ThreadState::collecting_garbage
                                                         : ThreadState::running;
  const auto [from, until] = python_->gil();
  const bool is_on_gil = sleep.call == SYS_futex && sleep.argument >= from && sleep.argument < until;
  return is_on_gil ? ThreadState::waiting_for_gil : ThreadState::blocked;
}

// The program may put a filter on all its threads at any time.
Camera* ThreadReader::camera_for(WatchedThread& thread) {
  if (!is_refused_ && prctl(PR_GET_SECCOMP) > 0) {
    is_refused_ = true;
    native_problem_ = kFiltered;
  }
  if (is_refused_) return nullptr;
  if (!thread.camera) {
    std::erase_if(cameras_, [](const auto& each) { return each.expired(); });
    if (cameras_.size() == kMostCameras) {
      native_problem_ = "only 16 threads at a time have sampled stacks in running native code";
      return nullptr;
    }
    cameras_.emplace_back(thread.camera = std::make_shared<Camera>(thread.id));
    if (const int error = thread.camera->error(); error != 0 && error != ESRCH) {
      native_problem_ = problem_of(error);
      is_refused_ = error != ENOMEM && error != EMFILE;
    }
  }
  return thread.camera->error() == 0 ? thread.camera.get() : nullptr;
}

void ThreadReader::add_running_frames(WatchedThread& thread) {
  Camera* const camera = camera_for(thread);
  if (!camera) return;
  if (!camera->take(snapshot_)) {
    // Else it is in a long system call, whose time is not that of the place where it was seen before.
    sight_.is_missed =
        !unwinder_->is_in_python_program() && sight_.frames.empty() && !thread.watch.is_on_processor();
    return;
  }
  const size_t python_frames = sight_.frames.size();
  add_native_frames();
  if (python_frames != 0 && sight_.frames.size() != python_frames &&
      !std::ranges::equal(python_->stack(thread.python), std::span(sight_.frames).first(python_frames)))
    sight_.frames.resize(python_frames);
}

// A line of Python says more of a wait than the native frames below it.
void ThreadReader::add_sleeping_frames(WatchedThread& thread, const ThreadWatch::Sleep& sleep) {
  if (unwinder_->is_in_python_program() || !sight_.frames.empty() || sleep.instruction == 0) return;
  snapshot_.registers = {.instruction = sleep.instruction, .stack_pointer = sleep.stack_pointer};
  snapshot_.words = 0;
  add_native_frames();
  sight_.is_missed = thread.watch.sleep() != sleep;
  if (sight_.is_missed) sight_.frames.clear();
}

// Below Python, only an extension's own work is of interest. The frameworks' would fill the log, and their
// symbols are slow to read.
void ThreadReader::add_native_frames() {
  std::span steps = unwinder_->unwind(snapshot_);
  if (steps.empty()) return;
  if (unwinder_->is_in_python_program() || !sight_.frames.empty()) {
    const auto has = [&](Owner owner) {
      return std::ranges::count(steps, owner, &NativeUnwinder::Step::owner) != 0;
    };
    const bool is_called_by_python = steps.back().owner == Owner::interpreter;
    if (is_called_by_python == sight_.frames.empty() || has(Owner::gpu_library) || has(Owner::us) ||
        !has(Owner::other))
      return;
    if (is_called_by_python) steps = steps.first(steps.size() - 1);
  }
  for (size_t at = steps.size(); at-- != 0;) {
    if (steps[at].owner != Owner::us) sight_.frames.push_back({.address = steps[at].address});
  }
}

uint64_t digest_of(std::span<const Frame> frames) {
  uint64_t digest = 1;
  for (const Frame& frame : frames) {
    if (frame.sleep != log::Sleep::unknown) digest = mix(digest, static_cast<uint64_t>(frame.sleep));
    if (frame.kind == log::FrameKind::native) {
      digest = mix(mix(digest, frame.address), unload_count());
      continue;
    }
    digest = mix(mix(digest, reinterpret_cast<uintptr_t>(frame.function)),
                 reinterpret_cast<uintptr_t>(frame.file));
    digest = mix(digest, uint64_t{frame.first_line} << 32 | frame.line);
  }
  return digest;
}

}  // namespace clprof::shim::sampler
