// Finds what the host was doing while a device waited for it.
#pragma once

#include <unordered_map>

#include "analysis/sweeps/observer.hpp"
#include "model/timeline.hpp"

namespace clprof::analysis {

// A device, and who is shown its time.
struct Watched {
  Calendar calendar;
  Observer* observer = nullptr;
};

// Splits the time from the start of each gap until its launch by what the launching thread was doing.
class HostSweep {
 public:
  // A gap as the device saw it.
  struct Idle {
    const Watched* device = nullptr;
    Time from = 0;
    Time launched = 0;  // the next command; this is `from` if the host was not late
    Time before_launched = 0;
    const model::Site* before = nullptr;  // null at the start of the run
    const model::Site* next = nullptr;    // null at its end
    uint32_t thread = 0;

    const model::Process* process() const { return (next ? next : before)->process; }
  };

  static constexpr model::Streams kStreams = model::kOtherCalls | model::kSamples;

  HostSweep(const model::Model& model, model::Timeline& timeline);

  // These come in any order.
  void add(const Idle& idle) { idles_.add(idle); }
  // Call once.
  void run();

 private:
  using Call = model::HostCall;
  struct Start {
    model::Order order;

    model::Position operator()(const Idle& idle) const { return order(idle.process(), idle.from); }
  };

  struct OpenGap {
    Idle idle;
    Time shown_until = 0;
    const model::Site* last_call = nullptr;
    Reason reason;  // of the latest interval
  };

  struct ProcessState {
    std::vector<Call> calls;
    std::vector<OpenGap> gaps;
    std::unordered_map<uint32_t, Call> latest_of_thread;
    std::unordered_map<uint32_t, model::HostSample> sample_of_thread;
    const model::Process* process = nullptr;
  };

  ProcessState& advance(const model::Process& process, Time until);
  void advance(ProcessState& process, Time until);
  void begin(const Call& call);
  void begin(const Idle& idle);
  void begin(const model::HostSample& sample);
  static void show_aside(OpenGap& open, Time until, const Reason& reason, const Seen& seen = {});
  static Seen seen_in(const ProcessState& process, uint32_t thread, Time from, Time until);
  static Seen seen_in_gap(const ProcessState& process, const OpenGap& open, Time from, Time until);
  static void show_stop(const ProcessState& process, OpenGap& open, Time limit);
  static void show(const ProcessState& process, OpenGap& open, const Call* call, Time until);

  model::Timeline& timeline_;
  std::vector<ProcessState> processes_;
  // A gap is known only once it has ended, and the host is followed from its start.
  ExternalSorter<Idle, Start> idles_{12 << 20, {timeline_.order()}};
};

}  // namespace clprof::analysis
