// Finds what the host was doing while a device waited for it.
#pragma once

#include "analysis/advice/losses.hpp"
#include "analysis/ledger/ledger.hpp"
#include "support/external_sorter.hpp"

namespace clprof::analysis {

// All that is kept on one device.
struct Account {
  Bookkeeper book;
  Losses losses;
  Time first_kernel = 0;
};

// An idle interval. Its command was launched at `launched`, which is `from` if the host was not late.
struct Gap {
  Account* account = nullptr;
  Time from = 0;
  Time launched = 0;
  Time latency = 0;
  Time before_launched = 0;
  const trace::Site* before = nullptr;  // null at the start of the run
  const trace::Site* next = nullptr;    // null at its end
  uint32_t thread = 0;
  bool before_is_small_copy = false;
  bool next_is_small_copy = false;
};

// Books the time until each gap's launch, and gives the whole gap to the rule that could close it.
class HostSweep {
 public:
  // Longer stretches between two calls are the program's own work, and not the cost of launching.
  static constexpr Time kHostWork = 200'000;

  explicit HostSweep(Places& places) : places_(places) {}

  // These come in any order.
  void add(const trace::HostCall& call);
  void add(const Gap& gap) { events_.add(gap); }
  // Call once.
  void run();

 private:
  struct Key {
    Time operator()(const Gap& gap) const { return gap.from; }
  };
  struct Call {
    const trace::Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    uint32_t thread = 0;
  };
  struct Stretch {
    const trace::Site* site = nullptr;
    Time time = 0;
  };
  struct OpenGap {
    Gap gap;
    Time booked_until = 0;
    Reason reason;     // of the stretch that was booked last
    Time stretch = 0;  // its length so far
    std::array<const Place*, 2>
        counted{};  // after which host code, and in which call, the gap was last counted
    const trace::Site* last_call = nullptr;
    Time host = 0;
    Stretch longest_host;  // with the call before it
    Stretch build;
    Stretch wait;
    bool wait_drained_device = false;
  };
  struct ProcessState {
    std::vector<Call> calls;
    std::vector<OpenGap> gaps;
    std::unordered_map<uint32_t, Call> latest_of_thread;
  };

  void advance(ProcessState& process, Time until);
  void book(OpenGap& open, const Call* call, Time until);
  void claim(const OpenGap& open);
  bool is_rebuild(const OpenGap& open);

  Places& places_;
  trace::PerIndex<uint64_t> builds_at_;
  // Host calls too, as gaps with no account: each lasts from `from` until `launched`, and `next` is its site.
  ExternalSorter<Gap, Key> events_{16 << 20};
};

}  // namespace clprof::analysis
