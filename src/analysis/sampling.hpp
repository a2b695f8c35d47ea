// Estimates of the device time that sampling left untimed. docs/sampling.md gives the method.
#pragma once

#include <map>
#include <span>

#include "analysis/student.hpp"
#include "analysis/untimed_room.hpp"
#include "model/per_index.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

using model::Time;

inline bool lost_the_draw(const model::Command& command) {
  return command.status == model::Status::untimed && command.site->sampled;
}

// Commands of one family of sites, which all had the same chance to be timed.
struct Draws {
  Moments timed;
  Time longest = 0;
  uint64_t untimed = 0;

  void add(const model::Command& command);
  void add(const model::Overwritten& totals);
};

// Of some untimed commands.
struct Estimate {
  uint64_t commands = 0;
  double total = 0;
  // The truth lies between these, with a chance of 95% or more.
  double low = 0;
  double high = 0;

  Time time() const;
  Time below() const;
  Time above() const;
  Estimate& operator+=(const Estimate& other);
};

class UntimedWork final : public model::Visitor {
 public:
  void command(const model::Command& command) override {
    if (command.site->family) add(command);
    if (!families_.empty() && command.status == model::Status::ok) rooms_.timed(command);
  }
  void host_call(const model::HostCall& call) override {
    if (!families_.empty()) rooms_.host_call(call);
  }
  void overwritten(const model::Overwritten& totals) override;

  // These are for when all has been shown.
  // For a part of a family's commands. If none of that part was timed, the rest stand in.
  Estimate estimate(const model::Site& family, const Draws& part);
  // Narrows the sum of some families' estimates: they have had no more room than the others left on their
  // queues.
  void narrow(Estimate& sum, std::span<const model::Site* const> families);
  // Calls `visit(site, estimate)` for each family that has untimed commands.
  void each(auto&& visit) {
    for (const auto& [index, family] : families_) {
      if (family.draws.untimed != 0) visit(*family.site, estimate(*family.site, family.draws));
    }
  }

 private:
  struct Family {
    const model::Site* site = nullptr;
    Draws draws;
    Time latest = 0;  // of all that were timed, the first launches too
    Room room;
  };
  void add(const model::Command& command);

  std::map<size_t, Family> families_;
  model::PerIndex<Family*> family_of_site_;
  RoomFinder rooms_;
  std::map<const model::Queue*, double> least_on_;  // once it is needed
};

}  // namespace clprof::analysis
