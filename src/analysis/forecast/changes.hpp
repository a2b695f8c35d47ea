// The changes that a user asks about, as edits of a run's graph.
#pragma once

#include "analysis/replay/edit.hpp"

namespace clprof::analysis {

struct Hypothesis {
  // These throw UsageError.
  static Hypothesis speed_up(const std::string& text);  // KEY:GLOB=FACTOR
  static Hypothesis no_wait(const std::string& text);   // a line, or the name of a call or an operator

  std::string text;  // as on the command line
  std::string key;   // empty for a wait
  std::string glob;
  double factor = 1;  // may be infinite
};

// The keys of `summary --by`, and `cause`.
std::vector<std::string> keys_of_changes();

// What a graph must tell apart for these changes.
GraphOptions options_for(std::span<const Hypothesis> changes);

// What a change applies to, in the recording.
struct Matched {
  uint64_t commands = 0;
  Time device_time = 0;
  Time host_time = 0;
  uint64_t waits = 0;
};

// All the changes at once, with what each matched. Throws Error if one matches nothing. What samples estimate
// is moved by so many standard errors, towards a shorter run.
Edit edit_for(const model::Model& model, const Labels& labels, std::span<const Hypothesis> changes,
              std::vector<Matched>& matched, double errors = 0);

}  // namespace clprof::analysis
