#pragma once

#include "input/clprof/definitions.hpp"
#include "input/clprof/thread_account.hpp"
#include "input/open_ranges.hpp"

namespace clprof::input {

// Turns a log's changes to its threads into samples. Each is shown when the next one ends it.
class HostSamples {
 public:
  explicit HostSamples(LogDefinitions& definitions) : definitions_(definitions) {}

  void add(const log::Entry& entry, OpenRanges& ranges, auto&& visit) {
    take(entry, ranges);
    for (HostSample& sample : ended_) visit(sample);
    ended_.clear();
  }

  // Shows the threads that were still there when the log stopped, as staying so until `end`.
  void each_open(Time end, auto&& visit) const {
    for (const auto& [id, thread] : threads_) {
      HostSample sample = cut_off(thread, std::max(end, latest_));
      visit(sample);
    }
  }

  Time latest_time() const { return latest_; }

 private:
  struct Thread {
    ThreadAccount account;
    HostSample sample;        // that is still going on
    uint64_t first_look = 0;  // which found it there
    bool was_late = false;    // that look
  };

  void take(const log::Entry& entry, OpenRanges& ranges);
  void change(log::ByteReader& changes, ThreadTimes times, OpenRanges& ranges);
  void end_sample(Thread& thread, Time end, ThreadTimes times);
  void stop_all(Time length);
  HostSample cut_off(const Thread& thread, Time end) const;
  uint64_t periods_in(Time time) const;
  uint32_t looks_at(const Thread& thread, uint64_t next_look) const;

  LogDefinitions& definitions_;
  std::map<uint32_t, Thread> threads_;
  std::vector<HostSample> ended_;
  Time latest_ = 0;
  Time before_latest_ = 0;
  uint64_t looks_ = 0;
  bool counts_looks_ = false;  // logs before 1.6 do not
  bool has_times_ = false;     // nor do they have these, and not all kernels tell the waits
  bool is_late_ = false;       // the latest look had to wait for a processor
};

}  // namespace clprof::input
