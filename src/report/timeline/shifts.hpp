#pragma once

#include "model/timeline.hpp"

namespace clprof::report {

// What to add to each process's times, so that ranks whose clocks differ leave their collectives together.
class Shifts {
 public:
  Shifts() = default;
  // The times of `reference` stay as they are. If it is null, the first process's do.
  Shifts(const model::Model& model, model::Timeline& events, const model::Process* reference);

  model::Time of(const model::Process& process) const {
    return process.index < by_process_.size() ? by_process_[process.index] : 0;
  }
  // The least and the greatest.
  std::pair<model::Time, model::Time> range() const;

 private:
  std::vector<model::Time> by_process_;
};

}  // namespace clprof::report
