// What each rule says.
#pragma once

#include "analysis/advice/advice.hpp"

namespace clprof::analysis {

// One rule's losses on a line, or on all lines if the rule is about a whole loop.
struct Finding {
  Rule rule = Rule::host_work;
  const Place* place = nullptr;  // with the most
  const Place* after = nullptr;
  size_t lines = 1;
  Loss loss;
};

Advice put_in_words(const Finding& finding, const DeviceLedger& ledger);
Advice put_in_words(const RankSpread& ranks);

}  // namespace clprof::analysis
