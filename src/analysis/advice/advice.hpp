// Has the replay price what the rules propose, and ranks that.
#pragma once

#include "analysis/advice/rule.hpp"

namespace clprof::analysis {

struct Findings {
  std::vector<Advice> advice;  // the largest saving first
  Outcome unchanged;
  std::string no_forecast;               // why there is none; empty if there is
  std::vector<std::string> unexplained;  // a sentence for each large part of the path that has no advice
};

// Where the run cannot be replayed, only its commands get advice, in order of the time that it concerns.
Findings advise(Graph& graph, const Completeness& counts, const Evidence& run);

}  // namespace clprof::analysis
