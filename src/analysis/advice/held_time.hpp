#pragma once

#include "model/events.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

// For how long the devices held the host up. Faster kernels cannot save more than that.
class HeldTime final : public model::Visitor {
 public:
  void command(const model::Command& command) override {
    if (command.status == model::Status::ok) last_end_ = std::max(last_end_, command.end());
  }
  void host_call(const model::HostCall& call) override {
    // A launch takes longer than this only if the queue is full.
    constexpr model::Time kLongestLaunch = 50'000;
    const model::Site& site = *call.site;
    const bool waits = site.waits_for_device();
    if (call.end == model::kNoTime ||
        !(waits || log::is_command(site.kind) || site.kind == model::Kind::allocation))
      return;
    last_return_ = std::max(last_return_, call.end);
    if (waits || call.end - call.start > kLongestLaunch)
      in_calls_ = saturating_add(in_calls_, call.end - call.start);
  }

  model::Time total() const {
    return saturating_add(in_calls_, std::max<model::Time>(last_end_ - last_return_, 0));
  }

 private:
  model::Time in_calls_ = 0, last_end_ = 0, last_return_ = 0;
};

}  // namespace clprof::analysis
