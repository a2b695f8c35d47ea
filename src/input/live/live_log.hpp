#pragma once

#include "input/clprof/joiner.hpp"
#include "input/clprof/log_memory.hpp"
#include "log/read/log_tail.hpp"

namespace clprof::input {

// The commands of a log that is still being written. With no second pass to fit clocks in, their starts are
// placed by their launches; durations are exact.
class LiveLog final : LogJoiner::Receiver {
 public:
  // These throw Error.
  LiveLog(Model& model, const std::string& path);
  // Finds what is new, and updates the process: its `end` is when it was last known to be alive.
  void refresh();
  // Passes on the commands that `refresh` found finished.
  void read(Visitor& visitor);

  // Sets where on the run's axis the process began.
  void begin_at(Time start);
  // Commands that have not finished, and calls that have not returned, and each thread's latest sample.
  void visit_open(Visitor& visitor);

  const Process& process() { return definitions_.process(); }
  const Epoch& epoch() const { return definitions_.epoch(); }
  uint64_t dropped() const;
  // Of the commands before this time, only totals are shown.
  Time detail_from() {
    return tail_.checkpoint().generation() != 0
               ? on_axis(definitions_.since_start(tail_.checkpoint().record().detail_from))
               : 0;
  }
  const log::LogTail& tail() const { return tail_; }

 private:
  void add(const log::Entry& entry);
  void add_early(uint64_t id);
  void command(uint64_t id, Command& command, const log::DeviceTimes& times,
               LogDefinitions::QueueState& queue) override;
  void host_call(uint64_t id, HostCall& call) override;
  void host_sample(HostSample& sample) override;
  void overwritten(Overwritten& totals, const LogDefinitions::QueueState*) override {
    visitor_->overwritten(totals);
  }
  void record(const log::Entry& entry) override { memory_.record(entry); }
  Time on_axis(Time time) { return time == kNoTime ? time : time + process().start; }

  log::LogTail tail_;
  LogDefinitions definitions_;
  LogJoiner joiner_;
  Visitor* visitor_ = nullptr;
  LogMemory memory_{definitions_, LogMemory::Order::by_writer,
                    [this](const MemoryChange& change) { visitor_->memory(change); }};
  // Completions that were read before their calls, which another writer logged: in this round and the last.
  std::multimap<uint64_t, log::KeptEntry> early_, earlier_;
  std::map<const LogDefinitions::Clock*, Time> least_offsets_;
};

}  // namespace clprof::input
