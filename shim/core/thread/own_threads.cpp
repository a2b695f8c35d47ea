#include "core/thread/own_threads.hpp"

#include <sched.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/basics/semaphore.hpp"
#include "core/process/process.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

using Work = std::function<void()>;

constexpr uint64_t kForever = UINT64_MAX;

struct Job {
  const char* name;
  Work work;
};

struct FileThread {
  std::atomic<bool> is_idle = false;
  Semaphore has_job;
  Job* job = nullptr;  // with none, it ends
};

struct Threads {
  std::array<FileThread, 4> kept;  // for the log, the samples, and short jobs
  // Counted by each thread itself, so never more than there are.
  std::atomic<uint32_t> started = 0, ended = 0;
  Semaphore are_ready;
};
CLPROF_PER_PROCESS Threads threads;

enum class Table : uint8_t { hosts, hosts_by_force, own };
constinit thread_local Table table = Table::hosts;
constinit thread_local bool is_retiring = false;

// With a size of zero, the stack is as large as the host's threads have theirs.
bool create_thread(Work work, size_t stack_size = 0, pthread_t* to_join = nullptr) {
  const auto run = [](void* state) -> void* {
    ++threads.started;
    (*std::unique_ptr<Work>(static_cast<Work*>(state)))();
    ++threads.ended;
    return nullptr;
  };
  auto state = std::make_unique<Work>(std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_size != 0) pthread_attr_setstacksize(&attributes, stack_size);
  if (!to_join) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool has_started = pthread_create(to_join ? to_join : &thread, &attributes, run, state.get()) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return has_started && state.release();
}

// Before Linux 5.9 the table can only be copied, and a copy that stayed open would keep a pipe from ending.
Table leave_hosts_descriptors() {
  constexpr long kCloseRange = 436, kUnshare = 2;  // on every processor; older headers lack them
  if (syscall(kCloseRange, 0, ~0U, kUnshare) == 0) return Table::own;
  const std::string folder = log::thread_folder() + "/fd";
  if (access(folder.c_str(), R_OK) != 0 || unshare(CLONE_FILES) != 0) return Table::hosts_by_force;
  syscall(SYS_close, 0);  // in case the table is full
  log::each_name_in(folder.c_str(), [](int own, const char* name) {
    const long number = std::strtol(name, nullptr, 10);
    if (*name != '.' && number != own) syscall(SYS_close, number);
  });
  return Table::own;
}

void run_job(const Job& job) {
  pthread_setname_np(pthread_self(), job.name);
  try {
    job.work();
  } catch (const std::bad_alloc&) {  // whoever needs the result finds that there is none
  }
}

void serve_jobs(FileThread& thread) {
  pthread_setname_np(pthread_self(), "clprof files");
  while (thread.has_job.wait_until(kForever) && thread.job) {
    run_job(*std::unique_ptr<Job>(std::exchange(thread.job, nullptr)));
    if (is_retiring) return;
    thread.is_idle = true;
  }
}

// glibc takes the static thread-local storage of all libraries out of each stack. This thread's shows how
// much.
size_t small_stack_size() {
  constexpr size_t kForOurFrames = 1 << 20;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return kForOurFrames + (static_cast<char*>(lowest) + size - static_cast<char*>(__builtin_frame_address(0)));
}

// On a thread that then ends: starting others gives it an arena of glibc's, which is then free for the next.
void start_kept_threads() {
  const Table shared = leave_hosts_descriptors();
  const size_t stack_size = small_stack_size();
  for (FileThread& thread : threads.kept) {
    const auto serve = [shared, &thread] {
      table = shared;
      serve_jobs(thread);
    };
    thread.is_idle = create_thread(serve, stack_size);
  }
}

}  // namespace

bool start_own_thread(const char* name, Descriptors descriptors, Work work) {
  const log::QuietScope quiet;
  auto job = std::make_unique<Job>(Job{name, std::move(work)});
  for (FileThread& thread : threads.kept) {
    if (descriptors != Descriptors::own || !thread.is_idle.exchange(false)) continue;
    thread.job = job.release();
    thread.has_job.post();
    return true;
  }
  return create_thread([descriptors, job = std::move(*job)] {
    const auto leave = [] { table = leave_hosts_descriptors(); };
    if (descriptors == Descriptors::own) run_job({job.name, leave});
    run_job(job);
  });
}

// A timed join would do, but ThreadSanitizer does not know that call, and ends a host that uses it.
void run_side_job(Work work, uint64_t deadline, Descriptors descriptors) {
  const log::QuietScope quiet;
  const auto is_done = std::make_shared<Semaphore>();
  const auto work_and_tell = [is_done, work = std::move(work)] {
    run_job({"clprof job", work});
    is_done->post();
  };
  if (start_own_thread("clprof job", descriptors, work_and_tell)) is_done->wait_until(deadline);
}

void hand_to_file_thread(const Work& work) {
  bool has_run = false;
  std::exception_ptr failure;
  const auto run = [&] {
    has_run = true;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  if (table == Table::hosts) run_side_job(run, kForever, Descriptors::own);
  if (failure) std::rethrow_exception(failure);
  const log::QuietScope quiet;
  if (!has_run) work();
}

bool has_own_descriptors() { return table == Table::own; }

void retire_file_thread() { is_retiring = true; }

void keep_file_threads() {
  const log::QuietScope quiet;
  const auto start = [] {
    run_job({"clprof files", start_kept_threads});
    threads.are_ready.post();
  };
  pthread_t starter{};
  if (!create_thread(start, 0, &starter)) return;
  // In glibc 2.34 it needs the dynamic loader's lock, which the caller may hold.
  threads.are_ready.wait_until(now() + kSecond) ? pthread_join(starter, nullptr) : pthread_detach(starter);
}

void dismiss_file_threads() {
  for (FileThread& thread : threads.kept) {
    if (thread.is_idle.exchange(false)) thread.has_job.post();
  }
}

bool are_only_own_threads_left() {
  return on_file_thread([] {
    const uint32_t started = threads.started, ended = threads.ended;
    return are_last_threads(started - ended) && started == threads.started && ended == threads.ended;
  });
}

}  // namespace clprof::shim
