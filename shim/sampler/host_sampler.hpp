#pragma once

#include <map>

#include "sampler/sample_sink.hpp"
#include "sampler/thread_reader.hpp"

namespace clprof::shim::sampler {

// Logs what each thread of the host is doing, when that has changed. It belongs to one thread of ours, which
// has no descriptor of the host's.
class HostSampler {
 public:
  struct Scope {
    bool may_open_files = false;  // without which there are no stacks
    bool wants_stacks = false;
    bool is_main_only = false;
  };
  HostSampler(SampleSink& sink, Scope scope);

  bool can_read_python() const { return reader_.can_read_memory(); }
  const char* native_problem() const { return reader_.native_problem(); }
  bool has_cut_stacks() const { return has_cut_stacks_; }
  void sample(uint64_t time, uint64_t due);
  // Logs that no thread is being sampled any more. `sample` may follow.
  void pause();

 private:
  struct Thread : WatchedThread {
    using WatchedThread::WatchedThread;

    uint32_t stack = 0;
    uint32_t last_running = 0, last_asleep = 0;  // stacks
    log::ThreadState state{};
    uint64_t last_ran = 0;  // these two are numbers of samples
    uint64_t last_turn = 0;
    bool calls_us = false;
    bool is_in_log = false;
    bool is_open = false;  // the log takes it to be where it was last seen
    bool has_ended = false;
    bool is_stale = true;  // so it is read even if it has not run
  };

  Thread& find(uint32_t thread);
  void find_threads();
  void take_turns();
  bool look_if_it_moved(uint32_t id, Thread& thread);
  void look_at(uint32_t id, Thread& thread, bool has_run);
  uint32_t id_of(std::span<const Frame> frames);
  void add_change(uint32_t id, Thread& thread, unsigned code);
  void write_quiet_looks();
  void write_changes();

  SampleSink& sink_;
  const Scope scope_;
  const uint32_t process_ = getpid();
  ThreadReader reader_;
  std::optional<RunQueue> own_queue_;
  std::map<uint32_t, Thread> threads_;
  std::vector<std::pair<uint64_t, uint32_t>> helpers_;  // that may have a turn now: the last one, and the id
  DigestMap<uint32_t> stacks_;
  bool has_cut_stacks_ = false;
  std::string changes_, times_;
  log::SamplesRecord look_;  // what is still to be logged of the latest
  uint64_t samples_ = 0;
  uint64_t time_ = 0;
  // The samples before it that found no change, and the time of the last of them.
  uint32_t quiet_looks_ = 0;
  uint64_t quiet_until_ = 0;
};

}  // namespace clprof::shim::sampler
