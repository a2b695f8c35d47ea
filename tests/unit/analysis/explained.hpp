#pragma once

#include "analysis/explain/explanation.hpp"
#include "made_up_run.hpp"

namespace clprof::test {

struct Explained {
  explicit Explained(MadeUpRun& run, const analysis::StepHint& hint = {})
      : Explained({run.finish()}, {}, hint) {}
  Explained(const std::vector<std::string>& paths, const model::Filter& filter,
            const analysis::StepHint& hint = {})
      : trace(input::open_trace(paths, filter)), result(analysis::explain(trace, {.steps = hint})) {}

  // On the first device; with no source, on any line.
  model::Time time(analysis::Cause cause, const std::string& source = "") const {
    model::Time total = 0;
    for (const analysis::Part& part : result.devices.at(0).parts) {
      if (part.cause == cause && (source.empty() || (part.place && part.place->source == source)))
        total += part.time;
    }
    return total;
  }

  // Each as "rule line". That a kernel takes the time is no fault, and is left out.
  std::vector<std::string> advice() const {
    std::vector<std::string> all;
    all.reserve(result.advice.size());
    for (const analysis::Advice& each : result.advice) {
      if (each.rule != "hot_kernel")
        all.push_back(std::string(each.rule) + " " + (each.place ? each.place->label : ""));
    }
    return all;
  }

  model::Trace trace;
  analysis::Explanation result;
};

}  // namespace clprof::test
