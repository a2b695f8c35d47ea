#pragma once

#include <utility>

#include "analysis/sampling.hpp"

namespace clprof::analysis {

// Device time by site, with estimates for the commands that sampling left out.
class SiteTimes final : public model::Visitor {
 public:
  struct Total {
    const model::Site* site = nullptr;
    uint64_t calls = 0;
    uint64_t nanoseconds = 0;
  };

  void command(const model::Command& command) override {
    untimed_.command(command);
    if (command.status == model::Status::ok) add(*command.site, 1, command.duration);
  }
  void host_call(const model::HostCall& call) override { untimed_.host_call(call); }

  // Call after the reading. They are by the index of their site.
  const std::map<size_t, Total>& totals() {
    if (std::exchange(is_finished_, true)) return totals_;
    untimed_.each([this](const model::Site& site, const Estimate& estimate) {
      add(site, estimate.commands, estimate.time());
      is_estimate_ = true;
    });
    return totals_;
  }
  bool is_estimate() const { return is_estimate_; }

 private:
  void add(const model::Site& site, uint64_t calls, Time time) {
    Total& total = totals_[site.index];
    total = {&site, total.calls + calls, total.nanoseconds + time};
  }

  UntimedWork untimed_;
  std::map<size_t, Total> totals_;
  bool is_finished_ = false;
  bool is_estimate_ = false;
};

}  // namespace clprof::analysis
