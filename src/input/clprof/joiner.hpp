#pragma once

#include <unordered_map>

#include "input/clprof/definitions.hpp"
#include "input/clprof/host_samples.hpp"
#include "log/interpret/call_pairing.hpp"

namespace clprof::input {

// Turns a log's entries into the model's calls, commands and samples. It holds only the commands in flight.
// Times are the host's, since the start of the process.
class LogJoiner {
 public:
  class Receiver {
   public:
    virtual ~Receiver() = default;
    // `command` has no device times yet; `times` is meaningful if its status is ok.
    virtual void command(Command& command, const log::DeviceTimes& times,
                         LogDefinitions::QueueState& queue) = 0;
    virtual void host_call(HostCall& call) = 0;
    // A thread enters a call that waits for a device. The call is shown when it returns.
    virtual void wait_entered(const Site&, uint32_t /*thread*/) {}
    // A thread launches a kernel of NCCL's in these ranges, which may be null.
    virtual void nccl_launch_entered(uint32_t /*thread*/, const std::string* /*ranges*/) {}
    virtual void host_sample(HostSample&) {}
    virtual void overwritten(Overwritten&, const LogDefinitions::QueueState*) {}
    // A tagged record that is no part of a call or a command.
    virtual void record(const log::Entry&) {}
  };

  LogJoiner(LogDefinitions& definitions, Receiver& receiver)
      : definitions_(definitions), receiver_(receiver), ranges_(definitions.names()), samples_(definitions) {}

  void add(const log::Entry& entry);
  void add_all(log::LogReader& reader, Progress& progress);
  // For a live log; see log::CallPairing.
  void expect_late_calls() { calls_.expect_late_calls(); }
  void end_round(bool is_last) { calls_.end_round(is_last); }
  // Hands over what never finished.
  void finish();
  // Shows what has not finished yet, in no order, and goes on waiting for it.
  void report_open();
  // Shows each thread's latest sample, as lasting until `end`.
  void report_open_samples(Time end);

  // Completions whose call is not in the log.
  uint64_t orphans() const { return orphans_ + calls_.orphans(); }
  // Gaps in the numbering of calls. Those lost from a thread's last chunk leave none.
  uint64_t missing_calls() const;
  // Commands that are known to have finished, but whose times never came.
  uint64_t lost_times() const { return lost_times_; }
  Time latest_time() const { return std::max(latest_time_, samples_.latest_time()); }

 private:
  struct Call : log::PairedCall {
    bool was_awaited;
    uint32_t thread;
    const LogDefinitions::SiteState* site;
    uint64_t id;
    uint64_t command_id;
    Time start;
    Time end;
    const std::string* ranges;
    std::unique_ptr<Shape> own_shape;  // most have their site's

    const Shape& shape() const { return own_shape ? *own_shape : site->shape; }
  };
  friend log::CallPairing<Call, LogJoiner>;

  Time since_start(uint64_t host_time);
  void count_call(uint64_t id);
  [[gnu::noinline]] void add_tagged(const log::Entry& entry);
  void add_totals(const log::TotalsRecord& record);
  void entered(Call& call, const log::Entry& entry);
  void returned(Call& call, uint64_t end, int32_t error);
  void settled(const Call& call, log::Outcome outcome, const log::DeviceTimes& times);
  void reported(const log::Entry& entry, const Call* call, bool is_first);
  [[gnu::noinline]] void note_wait(const Call& call);
  void add_about_event(const log::Entry& entry);
  [[gnu::noinline]] void note_finished(const log::AwaitedRecord& awaited, Time time);
  void drain(const Queue* queue, Time time);
  Time all_drained() const;
  bool has_finished(const Call& call, Time all_drained) const;
  void emit_call(const Call& call, int32_t error);

  LogDefinitions& definitions_;
  Receiver& receiver_;
  OpenRanges ranges_;
  HostSamples samples_;
  uint32_t last_caller_ = 0;
  log::CallPairing<Call, LogJoiner> calls_{*this};
  // A queue has finished the commands whose calls had returned by this time.
  tsl::robin_map<const Queue*, Time> drained_;
  Time context_drained_ = -1;
  tsl::robin_map<uint64_t, std::pair<const Queue*, Time>, log::MixedHash> cuda_events_;
  // By thread, until its call returns.
  std::unordered_multimap<uint32_t, log::AwaitedRecord> awaited_;
  struct Numbering {
    uint64_t seen = 0;
    uint64_t highest = 0;
  };
  std::unordered_map<uint64_t, Numbering> numberings_;  // by writer
  uint64_t last_writer_ = UINT64_MAX;
  Numbering* last_numbering_ = nullptr;
  bool has_checkpoint_ = false;
  uint64_t commands_ = 0;
  uint64_t orphans_ = 0;
  uint64_t lost_times_ = 0;
  Time latest_time_ = 0;
};

}  // namespace clprof::input
