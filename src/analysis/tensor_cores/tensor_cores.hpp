// How much of each kernel's and operator's time is on tensor cores.
#pragma once

#include <map>

#include "model/events.hpp"
#include "model/families.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

using model::Time;

// A kernel or an operator. An operator uses tensor cores if any of its kernels does.
struct TensorRow {
  std::string name;
  model::TensorUse use = model::TensorUse::unknown;
  std::string rule;
  std::array<Time, 3> time{};  // by TensorUse

  Time time_of(model::TensorUse which) const { return time[static_cast<size_t>(which)]; }
  Time total() const;
};

struct TensorReport {
  TensorRow all;
  // The largest total first.
  std::vector<TensorRow> kernels;
  std::vector<TensorRow> operators;
};

class TensorCores final : public model::Visitor {
 public:
  static bool can_judge(const model::Site& site) {
    return site.kind == model::Kind::kernel && model::traits(site.api).names_tell_tensor_use;
  }

  void command(const model::Command& command) override;
  const model::TensorVerdict& verdict(const model::Site& site);
  TensorReport report(const model::Model& model);

 private:
  std::map<std::pair<const std::string*, uint32_t>, model::TensorVerdict> verdicts_;
  model::PerIndex<const model::TensorVerdict*> verdict_of_site_;
  model::PerIndex<std::optional<Time>> time_of_site_;
};

}  // namespace clprof::analysis
