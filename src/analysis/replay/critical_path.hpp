// The chain of edges that decides how long a run takes.
#pragma once

#include "analysis/ledger/ledger.hpp"
#include "analysis/replay/edit.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

struct CriticalPath {
  // The time on the path in which another rank was waiting for a process's own work.
  struct Blame {
    Time time = 0;
    uint64_t exchanges = 0;
    std::map<const model::Site*, Time> by_exchange;
  };

  std::vector<Time> time;  // by label
  std::vector<uint64_t> count;
  std::map<const model::Process*, Blame> blames;

  Time total(const Labels& labels, auto&& is_wanted) const {
    Time sum = 0;
    for (uint32_t number = 1; number < labels.size(); ++number)
      sum = time[number] > 0 && is_wanted(labels[number]) ? saturating_add(sum, time[number]) : sum;
    return sum;
  }
};

// Is shown the path's edges from the last to the first, each with the time at which it ends.
using OnPath = std::function<void(const Label& label, Time end, Time length)>;

// Of the recording, or after `replay_and_trace` of its first edit, which must be given here too.
CriticalPath find_critical_path(const Graph& graph, const Edit& edit = {}, const OnPath& on_path = {});

// The path's time by cause and lines, the largest first. Labels of which `is_wanted` does not hold are left
// out.
std::vector<Part> parts_of(const CriticalPath& path, const Labels& labels, Places& places, size_t most,
                           const std::function<bool(uint32_t label)>& is_wanted = {});

// A sentence, if much of the steady state's path is a recurring wait for something that was not recorded, and
// the run does not show whether that keeps its own pace.
std::string doubt_about_waits(const CriticalPath& path, const Labels& labels, Places& places);

// "62% kernels, 30% host code and 8% launch latency", of the steady state if it has any.
std::string describe_causes(const CriticalPath& path, const Labels& labels);

}  // namespace clprof::analysis
