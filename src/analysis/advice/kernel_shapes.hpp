#pragma once

#include "model/events.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

// The sizes with which each kernel was launched.
class KernelShapes final : public model::Visitor {
 public:
  void command(const model::Command& command) override;
  // Such as "4,096 x 16 work-items in work-groups of 64 x 1". Empty if the input has no sizes.
  std::string describe(const model::Site& kernel);

 private:
  struct Seen {
    model::Shape longest;
    model::Time duration = -1;
    bool varies = false;
  };

  std::map<const std::string*, Seen> by_name_;
  model::PerIndex<Seen*> of_site_;
};

}  // namespace clprof::analysis
