// A run's events in order of time. Inputs give them in rough order; this is the one place that sorts them.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <tuple>

#include "model/events.hpp"
#include "model/per_index.hpp"
#include "support/external_sorter.hpp"
#include "support/progress.hpp"

namespace clprof::model {

// A command as the host sees it, at the time of its call. This is the edge from a call to a command.
struct Launch {
  const Site* site = nullptr;
  Time called = 0;     // with no call, the command's start, or the recording's if it came from before that
  Time end = 0;        // on the device if that is known, or else the time of the call
  Time duration = -1;  // negative if it has none
  uint64_t bytes = 0;
  uint64_t id = 0;    // of the command
  uint64_t call = 0;  // the id of its HostCall; zero if the input has none
  uint32_t thread = 0;
  Time call_time = -1;  // how long the call took; negative if the input has none
  const std::string* ranges = nullptr;

  Time start() const { return end - std::max<Time>(duration, 0); }
};

// The timeline keeps each kind of event as a stream of its own, so that nothing is sorted or read back for an
// analysis that has no use for it.
using Streams = unsigned;
inline constexpr Streams kCommands = 1;         // those that are `ok`, by start
inline constexpr Streams kUntimedCommands = 2;  // the others, by the start of their calls
inline constexpr Streams kLaunches = 4;         // both of those, as Launch
inline constexpr Streams kLaunchCalls = 8;      // calls that only hand a command to the driver
inline constexpr Streams kOtherCalls = 16;      // with ranges and marks
inline constexpr Streams kCalls = kLaunchCalls | kOtherCalls;
inline constexpr Streams kSamples = 32;
inline constexpr Streams kDependencies = 64;  // by the start of the command that waited
inline constexpr Streams kMemoryChanges = 128;
inline constexpr Streams kWaits = 256;
inline constexpr Streams kMessages = 512;
inline constexpr Streams kMeetings = 1024;  // the collectives that can be matched across ranks

// Where an event lies on a timeline.
struct Position {
  size_t group = 0;
  Time time = 0;
  Time tie = 0;

  bool operator<(const Position& other) const {
    return group != other.group ? group < other.group
           : time != other.time ? time < other.time
                                : tie < other.tie;
  }
};

// Gives each event its position.
struct Order {
  // One group of processes comes after another, each in order of time. An analysis of devices or threads
  // needs no more, and with many ranks it then has far less in play at once.
  bool is_by_group = false;

  Position operator()(const Process* process, Time time, Time tie = 0) const {
    return {is_by_group ? process->group : 0, time, tie};
  }
  // Of one call's commands, one with no duration comes before another that starts with it.
  Position operator()(const Command& command) const {
    return (*this)(command.site->process, command.status == Status::ok ? command.start : command.call_start,
                   2 * std::min(command.call_start, kLongestRun) + (command.duration != 0));
  }
  Position operator()(const Launch& launch) const {
    return (*this)(launch.site->process, launch.called, launch.end);
  }
  Position operator()(const HostCall& call) const {
    return (*this)(call.site->process, call.start, -call.end);
  }
  Position operator()(const HostSample& sample) const { return (*this)(sample.stack->process, sample.start); }
  Position operator()(const Dependency& dependency) const {
    return (*this)(dependency.waiting.site->process, dependency.waiting.start);
  }
  Position operator()(const Wait& wait) const { return (*this)(wait.process, wait.time); }
  Position operator()(const Message& message) const { return (*this)(message.process, message.start); }
  Position operator()(const MemoryChange& change) const { return (*this)(change.process, change.time); }
};
inline constexpr Order kByTime{false}, kByGroup{true};

// Show it a run, as a visitor. After that it can be played any number of times, in bounded memory.
class Timeline final : public Visitor {
 public:
  // What is known of a site before the playing, if launches or other calls are kept.
  struct Tally {
    uint64_t commands = 0;        // that have a time
    uint64_t returned_calls = 0;  // of kOtherCalls
    Time first_start = kNoTime;   // these two take a command with no times to be at its call
    Time last_end = 0;
  };

  explicit Timeline(Streams kept, Order order = kByTime) : kept_(kept), order_(order) {}

  void command(const Command& command) override;
  void host_call(const HostCall& call) override;
  void dependency(const Dependency& dependency) override { keep(kDependencies, dependencies_, dependency); }
  void host_sample(const HostSample& sample) override { keep(kSamples, samples_, sample); }
  void collective(const Collective& collective) override;
  bool wants_waits() const override { return (kept_ & kWaits) != 0; }
  void wait(const Wait& wait) override { keep(kWaits, waits_, wait); }
  void message(const Message& message) override { keep(kMessages, messages_, message); }
  void memory(const MemoryChange& change) override { keep(kMemoryChanges, memory_, change); }
  void none_starts_before(Time time) override;
  void group_has_ended(size_t group) override;

  // Hands over commands during the reading, as soon as their order is settled, so that one log usually needs
  // no scratch file. The timeline forgets those, and playing gives only the rest.
  void follow_commands(std::function<void(const Command&)> visit) { follower_ = std::move(visit); }

  Order order() const { return order_; }
  Tally tally_of(const Site& site) { return tallies_.get(site); }

  // Calls `visit` with each event of these streams, which must have been kept. Of events at one time,
  // dependencies come first, then calls from the outermost in, waits, messages, samples, launches and
  // commands. It stops early if `visit` has an `is_done` that says so.
  template <Streams kPlayed>
  void play(const char* activity, auto&& visit) {
    if ((kPlayed & ~kept_) != 0) throw std::logic_error("the timeline has not kept a stream that is played");
    std::apply(
        [&](auto&... streams) { merge(activity, visit, streams...); },
        std::tuple_cat(
            if_in<kPlayed & kDependencies>(dependencies_), if_in<kPlayed & kOtherCalls>(other_calls_),
            if_in<kPlayed & kLaunchCalls>(launch_calls_), if_in<kPlayed & kWaits>(waits_),
            if_in<kPlayed & kMessages>(messages_), if_in<kPlayed & kSamples>(samples_),
            if_in<kPlayed & kLaunches>(launches_), if_in<kPlayed & kUntimedCommands>(untimed_commands_),
            if_in<kPlayed & kCommands>(commands_), if_in<kPlayed & kMemoryChanges>(memory_)));
  }

  // The edges between ranks: calls `visit` with all the parts of each collective.
  void each_meeting(const std::function<void(std::span<Collective>)>& visit);

 private:
  struct Identity {
    std::tuple<Kind, uint64_t, uint64_t, uint64_t, uint64_t> operator()(const Collective& each) const {
      return {each.site->kind, each.group, each.communicator, each.number, each.replay};
    }
  };
  template <class Event>
  using Stream = ExternalSorter<Event, Order>;

  // Between streams, the earlier in `play` wins a tie, but the two streams of calls nest as one.
  template <class Event>
  Position among_streams(const Event* event) const {
    if (!event) return {SIZE_MAX, kNoTime, kNoTime};
    Position position = order_(*event);
    if (!std::is_same_v<Event, HostCall>) position.tie = std::is_same_v<Event, Dependency> ? INT64_MIN : 0;
    return position;
  }

  template <Streams kStream>
  static auto if_in(auto& stream) {
    if constexpr (kStream != 0) {
      return std::tie(stream);
    } else {
      return std::tuple();
    }
  }

  template <class... Events>
  void merge(const char* activity, auto& visit, Stream<Events>&... streams) const {
    const uint64_t size = (streams.size() + ...);
    Progress progress(activity, size);
    std::tuple cursors{streams.read()...};
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      std::array heads{among_streams(std::get<kIndex>(cursors).item())...};
      const auto take = [&](auto& cursor, Position& head) {
        visit(*cursor.item());
        cursor.advance();
        head = among_streams(cursor.item());
      };
      for (uint64_t taken = 0; taken < size; ++taken) {
        const size_t next = std::min_element(heads.begin(), heads.end()) - heads.begin();
        ((next == kIndex ? take(std::get<kIndex>(cursors), heads[kIndex]) : void()), ...);
        progress.advance(1);
        if constexpr (requires { visit.is_done(); }) {
          if (visit.is_done()) return;
        }
      }
    }
    (std::index_sequence_for<Events...>());
  }

  void keep(Streams stream, auto& sorter, const auto& event) const {
    if ((kept_ & stream) != 0) sorter.add(event);
  }

  Streams kept_;
  Order order_;
  size_t ended_groups_ = 0;
  std::function<void(const Command&)> follower_;
  PerIndex<Tally> tallies_;
  // Each is given its memory, which it takes only as it fills.
  Stream<Command> commands_{16 << 20, order_};
  Stream<Command> untimed_commands_{8 << 20, order_};
  Stream<Launch> launches_{8 << 20, order_};
  Stream<HostCall> launch_calls_{8 << 20, order_};
  Stream<HostCall> other_calls_{6 << 20, order_};
  Stream<HostSample> samples_{2 << 20, order_};
  Stream<Dependency> dependencies_{4 << 20, order_};
  Stream<Wait> waits_{4 << 20, order_};
  Stream<Message> messages_{4 << 20, order_};
  Stream<MemoryChange> memory_{4 << 20, order_};
  ExternalSorter<Collective, Identity> collectives_{4 << 20};
};

// One function out of several, each for its own kind of event.
template <class... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};
template <class... Functions>
Overloaded(Functions...) -> Overloaded<Functions...>;

// Plays into a visitor.
inline auto into(Visitor& visitor) {
  return Overloaded{[&](const Command& command) { visitor.command(command); },
                    [&](const HostCall& call) { visitor.host_call(call); },
                    [&](const HostSample& sample) { visitor.host_sample(sample); },
                    [&](const Dependency& dependency) { visitor.dependency(dependency); },
                    [&](const MemoryChange& change) { visitor.memory(change); }};
}

}  // namespace clprof::model
