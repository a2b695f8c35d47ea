#pragma once

#include "analysis/completeness.hpp"

namespace clprof::analysis {

// What was recorded. It points into the trace.
struct Inventory {
  std::vector<const model::InputReport*> inputs;  // those that the filter keeps
  Completeness completeness;
};

// Reads the trace once.
inline Inventory take_inventory(model::Trace& trace) {
  Inventory result{trace.reports(), Completeness(trace)};
  std::erase_if(result.inputs, [&](const auto* each) { return !trace.filter().keeps(*each->process); });
  trace.read({&result.completeness});
  return result;
}

}  // namespace clprof::analysis
