// Estimates of the device time that sampling left untimed. docs/sampling.md gives the method.
#pragma once

#include <map>

#include "model/events.hpp"
#include "model/per_index.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

using model::Time;

inline bool lost_the_draw(const model::Command& command) {
  return command.status == model::Status::untimed && command.site->sampled;
}

// Of some durations.
struct Moments {
  uint64_t count = 0;
  double mean = 0;
  double scatter = 0;  // the sum of squared distances from the mean

  void add(Time duration);
};

// Commands of one family of sites, which all had the same chance to be timed.
struct Draws {
  Moments timed;
  uint64_t untimed = 0;

  void add(const model::Command& command);
};

// Of some untimed commands.
struct Estimate {
  uint64_t commands = 0;
  uint64_t unestimated = 0;  // those left out, since too few like them were timed
  double total = 0;
  double error_squared = 0;

  Time time() const;
  // Half the width of the 95% interval.
  Time error() const;
  // The two must be of different families.
  Estimate& operator+=(const Estimate& other);
};

class UntimedWork final : public model::Visitor {
 public:
  void command(const model::Command& command) override {
    if (command.site->family) add(command);
  }

  // For a part of a family's commands. If too few of that part were timed, the rest stand in.
  Estimate estimate(const model::Site& family, const Draws& part) const;
  // Calls `visit(site, estimate)` for each family that has untimed commands.
  void each(auto&& visit) const {
    for (const auto& [index, family] : families_) {
      if (family.draws.untimed != 0) visit(*family.site, estimate(*family.site, family.draws));
    }
  }

 private:
  struct Family {
    const model::Site* site = nullptr;
    Draws draws;
    Moments all_timed;  // the first launches too
    Time latest = 0;
  };
  void add(const model::Command& command);

  std::map<size_t, Family> families_;
  model::PerIndex<Family*> family_of_site_;
};

}  // namespace clprof::analysis
