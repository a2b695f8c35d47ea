#pragma once

#include <queue>

#include "model/events.hpp"
#include "model/intervals.hpp"

namespace clprof::analysis {

using model::Time;

// Tells how much of some spans of time lies within others, in each process. Covers and questions come in
// order of their starts, as a timeline plays them. Answers to questions with the same tag are added up.
class Coverage {
 public:
  void cover(const model::Process& process, Time from, Time until);
  void ask(const model::Process& process, Time from, Time until, size_t tag);
  void ask(const model::HostSample& sample, size_t tag);

  // Call once. It has an answer for each of so many tags.
  std::vector<Time> answers(size_t tags);

 private:
  // What cannot be answered until the covers up to its time are known.
  struct Pending {
    Time time;
    size_t tag;
    Time weight;  // of an instant; zero for the end of a span

    bool operator>(const Pending& other) const { return time > other.time; }
  };
  struct OfProcess {
    model::UnionLength covered;
    std::priority_queue<Pending, std::vector<Pending>, std::greater<>> pending;
  };

  OfProcess& advance(size_t process, Time until);

  std::vector<OfProcess> processes_;
  std::vector<uint64_t> sums_;  // by tag
};

}  // namespace clprof::analysis
