#pragma once

#include "analysis/advice/occupancy.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// The sizes with which each kernel was launched.
class KernelShapes final : public model::Visitor {
 public:
  void command(const model::Command& command) override;
  // Such as "4,096 x 16 work-items in work-groups of 64 x 1". Empty if the input has no sizes.
  std::string describe(const model::Site& kernel);

  // How well the launches of one site fill their device.
  struct Fit {
    double time_if_full = 1;  // as a part of their time
    Occupancy worst;
  };
  Fit fit_of(const model::Site& kernel);

 private:
  struct Launches {
    model::Shape latest;
    Occupancy occupancy;  // of that shape
    Occupancy worst;
    double time = 0;
    double unused = 0;
  };
  struct Seen {
    model::Shape longest;
    model::Time duration = -1;
    bool varies = false;
  };

  std::map<const std::string*, Seen> by_name_;
  model::PerIndex<Seen*> of_site_;
  model::PerIndex<Launches> launches_;
};

}  // namespace clprof::analysis
