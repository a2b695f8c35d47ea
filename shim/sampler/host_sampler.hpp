#pragma once

#include <map>

#include "core/thread/thread_log.hpp"
#include "sampler/python_threads.hpp"
#include "sampler/thread_watch.hpp"

namespace clprof::shim::sampler {

// Logs what each thread of the host is doing, when that has changed. It belongs to one thread of ours, which
// has no descriptor of the host's.
class HostSampler {
 public:
  // With `may_open_files` false there are no Python stacks.
  HostSampler(ThreadLog& log, bool may_open_files);

  bool can_read_python() const { return memory_.has_value(); }
  void sample();
  // Logs that no thread is being sampled any more. `sample` may follow.
  void pause();

 private:
  struct Thread {
    Thread(uint32_t thread, bool may_open_files) : watch(thread, may_open_files) {}

    ThreadWatch watch;
    PythonThreads::Thread python;
    uint32_t id = 0;  // in the log; zero until it is there
    uint32_t stack = 0;
    log::ThreadState state{};
    uint64_t last_ran = 0;  // these two are numbers of samples
    uint64_t last_turn = 0;
    bool calls_us = false;
    bool is_open = false;  // the log takes it to be where it was last seen
    bool has_ended = false;
    bool is_stale = true;  // so it is read even if it has not run
  };

  Thread& find(uint32_t thread);
  void find_threads();
  void take_turns();
  bool look_if_it_ran(uint32_t id, Thread& thread);
  void look_at(uint32_t id, Thread& thread);
  uint32_t stack_of(const Thread& thread);
  log::ThreadState state_of(Thread& thread);
  void add_change(const Thread& thread, unsigned code);
  void add_number(uint64_t number);
  void write_changes();

  ThreadLog& log_;
  const bool may_open_files_;
  std::optional<OwnMemory> memory_;
  std::optional<PythonThreads> python_;
  std::map<uint32_t, Thread> threads_;
  std::vector<std::pair<uint64_t, uint32_t>> helpers_;  // that may have a turn now: the last one, and the id
  DigestMap<uint32_t> stacks_;
  std::string changes_;
  uint32_t ids_ = 0;
  uint64_t samples_ = 0;
  uint64_t time_ = 0;
  uint64_t unlogged_time_ = 0;  // of the sample before, if nothing had changed then
};

}  // namespace clprof::shim::sampler
