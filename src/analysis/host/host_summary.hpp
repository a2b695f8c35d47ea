// Where the host's wall time went.
#pragma once

#include "analysis/completeness.hpp"
#include "analysis/host/running.hpp"

namespace clprof::analysis {

inline constexpr std::array kHostKeys{"function", "line", "symbol", "range", "call"};

struct HostRow {
  std::string name;
  Time total = 0;  // with all that it called, or that lay inside it
  Time self = 0;
  std::optional<Time> idle;  // the part of the total in which the device ran nothing; none if that is unknown
  double percent = 0;
  std::optional<uint64_t> calls;    // if it was measured
  std::optional<uint64_t> samples;  // if it was sampled
  StateTimes states;                // likewise
  const model::Frame* frame = nullptr;
  const model::Process* process = nullptr;
  std::vector<Leaf> leaves;  // of its own time

  Time error() const { return sampling_error(total, samples.value_or(0)); }
};

// It points into the trace's model.
struct HostSummary {
  std::string by;
  Completeness completeness;
  std::vector<HostRow> rows;  // the most time of its own first
  Time wall = 0;              // added over the processes
  size_t processes = 0;
  Notices notices;

  bool is_sampled() const { return by == "function" || by == "line" || by == "symbol"; }
};

// Reads the trace once. `by` is one of kHostKeys.
HostSummary summarize_host(model::Trace& trace, const std::string& by);

}  // namespace clprof::analysis
