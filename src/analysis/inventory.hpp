#pragma once

#include "analysis/communication/stuck.hpp"
#include "analysis/completeness.hpp"
#include "analysis/host/last_seen.hpp"

namespace clprof::analysis {

// What was recorded. It points into the trace.
struct Inventory {
  std::vector<const model::InputReport*> inputs;  // those that the filter keeps
  Completeness completeness;
  std::vector<model::HostSample> threads;  // of the processes that were killed, or still run
  std::vector<StuckCollective> stuck;
};

// Reads the trace once.
inline Inventory take_inventory(model::Trace& trace) {
  Inventory result{trace.reports(), Completeness(trace)};
  std::erase_if(result.inputs, [&](const auto* each) { return !trace.filter().keeps(*each->process); });
  LastSeen last_seen;
  StuckFinder stuck;
  trace.read({&result.completeness, &last_seen, &stuck});
  result.threads = last_seen.threads();
  result.stuck = stuck.result(trace, result.threads);
  return result;
}

}  // namespace clprof::analysis
