// A run as a graph of what waited for what. docs/forecasts.md describes the model.
#pragma once

#include <functional>

#include "analysis/replay/edges/links.hpp"
#include "analysis/replay/labels.hpp"
#include "analysis/replay/tape.hpp"
#include "analysis/steps/step_table.hpp"
#include "model/trace.hpp"

namespace clprof::analysis {

struct GraphOptions {
  // Host code is labelled with the ranges of which this holds, and always with a DataLoader's.
  std::function<bool(const model::Site& range)> follows_range;
  bool labels_ranges = false;  // of commands
  bool labels_steps = false;
};

struct Graph {
  static constexpr model::Streams kStreams = model::kLaunches | model::kOtherCalls | model::kWaits |
                                             model::kSamples | model::kMessages | model::kMeetings;
  static constexpr uint32_t kEndMark = 0;

  // Some steps in a row, between two marks.
  struct Steps {
    uint32_t from = 0;
    uint32_t until = 0;
    uint64_t count = 0;
    Time recorded = 0;
  };
  // What a replay must keep of one process.
  struct Needs {
    size_t slots = 0;
    size_t commands = 0;  // how far back its edges reach
  };

  explicit Graph(size_t processes) : tape(processes), needs(processes) {}

  Labels labels;
  Tape tape;
  std::vector<Needs> needs;
  std::deque<std::string> range_paths;  // that labels point to
  uint32_t marks = 1;
  uint64_t untimed = 0;  // commands, but for markers
  std::vector<Steps> steps;
  Time median_step = 0;     // in the recording
  Time recorded = 0;        // the wall time
  Time after_end = 0;       // the part of it after the last process that the graph has
  size_t last_process = 0;  // in the latest traced replay, or else in the recording
  std::string lack;         // why the graph cannot support a forecast; empty if it can
};

// The timeline has been shown the trace, and is by group. `links` has matched its collectives.
Graph build_graph(const model::Trace& trace, model::Timeline& timeline, const Steps& steps, Links& links,
                  const GraphOptions& options = {});

}  // namespace clprof::analysis
