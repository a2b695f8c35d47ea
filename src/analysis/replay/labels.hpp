// What the edges of a run's graph stand for. Edges that are alike share a label, and a change to the program
// is a change to all the edges of some labels.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>

#include "analysis/host/running.hpp"
#include "analysis/replay/pace.hpp"
#include "analysis/sweeps/cause.hpp"

namespace clprof::analysis {

// Less time than this between two calls is the cost of launching, and a lag this long is no driver's own.
inline constexpr Time kLongStretch = 200'000;
// A call that is made so often is in a loop.
inline constexpr uint64_t kFewestInLoop = 5;
// A copy below this size is mostly its fixed cost.
inline constexpr uint64_t kSmallCopy = 64 << 10;

enum class Role : uint8_t {
  host,        // the program's own code, from the call `after` to the call `site`, or in a DataLoader's range
  call,        // a thread is in a call, and waits for nothing that the graph has
  wake,        // from the end of a command to the return of the call that waited for it
  latency,     // from a launch to the start of its command
  gap,         // from the end of a command to the start of the next in its queue
  dependency,  // the same from the command `after`, in another queue
  work,        // a command runs
  absent,      // the run has begun, but not this process's recording
};

enum class Stage : uint8_t { before_first_command, start_up, steady, wind_down };

// What a thread waits for between two calls, by the samples.
enum class Waker : uint8_t {
  helper,   // another thread of the process, which was working meanwhile
  loader,   // a DataLoader's workers
  queue,    // something that was not sampled, at the other end of a Python queue
  unknown,  // anything else that was not sampled
};

struct LabelKey {
  const model::Process* process = nullptr;
  const model::Site* site = nullptr;  // either may be null
  const model::Site* after = nullptr;
  const std::string* ranges = nullptr;  // only those that were asked for
  uint32_t step = 0;                    // only if steps were asked for
  Role role = Role::host;
  Stage stage = Stage::steady;
  // Zero for a short stretch or a small copy. Host code and calls have several classes of length, so that a
  // rare long one is not mixed with the usual ones.
  uint8_t size = 0;

  bool operator==(const LabelKey&) const = default;
};

struct Label : LabelKey {
  // The part of some host code in which its thread waited for another thread or process.
  struct Sleep {
    Time time = 0;
    Time on_request = 0;  // of that, for a helper that was idle until it was given its job
    Waker waker = Waker::unknown;
    std::shared_ptr<const Pace> pace;  // null for a DataLoader
    RunningTotals helpers;             // what the process's other threads were running meanwhile

    std::optional<bool> is_pace_kept() const { return pace ? pace->is_kept() : std::nullopt; }
    // It ends when a job does that began before it. Otherwise it keeps its length.
    bool ends_with_job() const { return is_pace_kept().value_or(waker != Waker::unknown); }
    bool is_guessed() const { return waker >= Waker::queue && !is_pace_kept(); }
  };

  uint64_t count = 0;
  Time time = 0;   // of the edges that bind
  Time usual = 0;  // the length of an edge that does not bind, at most
  // Of host code: the part in which the launch `after` had not yet returned.
  Time in_launch = 0;
  Time latest = 0;  // about when its last edge was
  uint64_t bytes = 0;
  uint64_t in_a_row = 0;  // of small copies: those that followed another, with no other command between
  std::unique_ptr<RunningTotals> seen;  // null if no sample fell in it
  std::unique_ptr<Sleep> sleep;

  Cause cause() const;
  bool is_long() const { return size != 0; }
  bool is_lag() const { return role == Role::latency || role == Role::gap || role == Role::dependency; }
  // The graph does not know what such a lag was waiting for.
  bool is_unexplained() const { return is_long() && (is_lag() || role == Role::wake); }
  double share_asleep() const {
    return sleep && time > 0
               ? std::clamp(static_cast<double>(sleep->time) / static_cast<double>(time), 0.0, 1.0)
               : 0;
  }
  // The part of its samples of which `matches(seen)` holds, from 0 to 1.
  double share_of_samples(auto&& matches) const { return seen ? seen->share(matches) : 0; }
};

uint8_t size_class(Time length);

// Of a DataLoader's range.
inline bool has_workers(const model::Site& loader) {
  return loader.name->find("SingleProcess") == std::string::npos;
}

class Labels {
 public:
  // The first label is that of edges which only put events in order.
  Labels() : all_(1) {}

  uint32_t number_of(const LabelKey& key) {
    Recent& recent = recent_[Hash()(key) % recent_.size()];
    if (recent.key != key) recent = {key, find(key)};
    return recent.number;
  }

  uint32_t size() const { return all_.size(); }
  Label& operator[](uint32_t number) { return all_[number]; }
  const Label& operator[](uint32_t number) const { return all_[number]; }
  // Call after the last `number_of`.
  void settle() { numbers_ = {}; }

 private:
  struct Hash {
    size_t operator()(const LabelKey& key) const {
      const auto word = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
      const uint64_t small = uint64_t{key.step} << 16 | static_cast<uint64_t>(key.role) << 8 |
                             static_cast<uint64_t>(key.stage) << 4 | key.size;
      constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
      return ((word(key.site) + word(key.process)) * kGoldenRatio + word(key.after) + 3 * word(key.ranges) +
              (small << 20)) *
                 kGoldenRatio >>
             32;
    }
  };
  struct Recent {
    LabelKey key;
    uint32_t number = 0;
  };

  uint32_t find(LabelKey key);

  std::deque<Label> all_;
  tsl::robin_map<LabelKey, uint32_t, Hash> numbers_;
  std::vector<Recent> recent_{1024};
};

}  // namespace clprof::analysis
