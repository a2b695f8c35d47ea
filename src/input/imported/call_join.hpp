#pragma once

#include "input/collectives/numbering.hpp"
#include "input/imported/assembly.hpp"
#include "input/imported/recent.hpp"
#include "input/waits.hpp"
#include "support/external_sorter.hpp"

namespace clprof::input {

// A call, and what its thread was inside.
struct PlacedCall {
  uint64_t correlation = 0;
  Time start = 0;  // on the run's axis
  Time end = 0;
  const std::string* name = nullptr;
  const std::string* kernel = nullptr;  // null unless it names the one that it launches
  const Frame* stack = nullptr;
  const std::string* ranges = nullptr;
  const std::string* step = nullptr;
  const CollectiveFacts* collective = nullptr;
  uint64_t flops = 0;      // of an operator, whose first command gets them
  uint64_t operation = 0;  // tells the calls of that operator apart
  uint32_t thread = 0;
  uint32_t number = 0;
  bool has_failed = false;
};

struct Joined {
  uint64_t commands_without_call = 0;
  uint64_t lost_kernels = 0;    // launched, but with no record
  uint64_t queued_kernels = 0;  // likewise, but they may have been waiting still when the file ends
  uint64_t repeated_commands = 0;
  uint64_t clashing_calls = 0;
  uint64_t replayed = 0;          // commands of graphs
  uint64_t described = 0;         // those of them that have the stack of their capture
  uint64_t partly_described = 0;  // those of these that several captures fit
  bool has_unknown_waits = false;
};

// Joins commands to the calls that launched them, in the order of those.
class CallJoin {
 public:
  CallJoin(Assembly& assembly, CollectiveNumbering& collectives, CapturedGraphs& captures)
      : assembly_(assembly),
        captures_(captures),
        collectives_(collectives),
        waits_(assembly.process(), [&](const Wait& wait) { assembly.emit(wait); }) {}

  void add(const Work& work) { works_.add(work); }
  void add(const EventUse& use) { uses_.add(use); }
  void add(const PlacedCall& call);
  // A call of an earlier file, which is read only for its captures. They come in order, before `run`.
  void add_earlier(const PlacedCall& call);
  // Call once.
  Joined run();

 private:
  struct Correlation {
    uint64_t operator()(const auto& each) const { return each.correlation; }
  };
  struct Stream {
    Dependency::Side last;
    std::vector<Dependency::Side> awaited;  // by its next command
  };

  // What a call's name says of the kernels to expect.
  enum class Effect : uint8_t {
    none,
    launches,
    copies,
    fills,
    joins_streams,
    launches_graph,
    begins_capture,
    ends_capture,
    drains_device
  };
  struct Meaning {
    Kind kind = Kind::other_call;  // if it made no command
    Effect effect = Effect::none;
  };

  const Meaning& meaning_of(const PlacedCall& call);
  void show_alone(const PlacedCall& call);
  void show_wait(const HostCall& call, Effect effect);
  void expect_kernels(const PlacedCall& call, Effect effect);
  void note_capture(const PlacedCall& call, Effect effect);
  uint64_t take_flops(const PlacedCall& call);
  void end_replay();
  bool is_repeat(const Work& work, const PlacedCall& call);
  void end_call();
  void advance(uint64_t correlation);
  void take(const EventUse& use);
  void take(const Work& work, const GraphNode& node = {});
  void follow_stream(const Command& command);
  void show(const Command& command, const Work& work, const PlacedCall* call);

  Assembly& assembly_;
  CapturedGraphs& captures_;
  CollectiveNumbering& collectives_;
  Waits waits_;
  uint64_t named_wait_ = 0;  // the latest call that the file says waits for `awaited_`
  Waits::Awaited awaited_;
  ExternalSorter<Work, Correlation> works_{16 << 20};
  ExternalSorter<PlacedCall, Correlation> calls_{16 << 20};
  ExternalSorter<EventUse, Correlation> uses_{2 << 20};
  std::optional<PlacedCall> call_;  // the latest
  bool is_shown_ = false;
  size_t kernels_of_call_ = 0;
  std::vector<Work> replay_;  // the commands of that call, if it launches a graph
  bool is_replay_too_long_ = false;
  uint64_t earlier_call_ = 0;  // the correlation of the latest
  uint64_t commands_ = 0;
  bool has_waits_ = false;
  bool knows_a_wait_ = false;
  Joined result_;
  uint64_t open_captures_ = 0;
  uint64_t empty_graph_launches_ = 0;
  uint64_t uncorrelated_kernels_ = 0;
  bool has_calls_ = false;
  bool has_kernels_ = false;
  Work previous_;
  std::unordered_map<const std::string*, Meaning> meanings_;
  std::unordered_map<uint32_t, uint64_t> counted_operation_;  // by thread
  std::unordered_map<uint32_t, Stream> streams_;
  Recent<uint64_t, Dependency::Side> before_event_{1 << 16};
};

}  // namespace clprof::input
