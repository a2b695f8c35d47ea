#pragma once

#include <algorithm>

#include "model/events.hpp"

namespace clprof::analysis {

// Finds runs that sampling would speed up: those with many short OpenCL commands back to back, all timed.
class TimingCost final : public model::Visitor {
 public:
  // A timed event costs about 10 us on NVIDIA's driver, which is a fifth of this or more.
  static constexpr model::Time kCrowdedPeriod = 50'000;
  static constexpr uint64_t kFewestCommands = 10'000;
  static constexpr model::Time kWallShareDivisor = 4;

  void command(const model::Command& command) override {
    const model::Site& site = *command.site;
    is_sampled_ |= site.sampled;
    if (!model::traits(site.api).can_be_sampled || command.status != model::Status::ok) return;
    if (site.queue->index >= queues_.size()) queues_.resize(site.queue->index + 1);
    Crowding& queue = queues_[site.queue->index];
    // That is the one driver on which the cost has been measured to matter.
    if (!queue.is_nvidias) queue.is_nvidias = command.device().platform.starts_with("NVIDIA");
    if (!*queue.is_nvidias) return;
    const model::Time period = command.end() - queue.last_end;
    const bool is_crowded = period > 0 && period < kCrowdedPeriod;
    queue.commands += is_crowded;
    queue.time += is_crowded ? period : 0;
    queue.last_end = std::max(queue.last_end, command.end());
  }

  bool slows_the_run(model::Time wall) const {
    return !is_sampled_ && std::ranges::any_of(queues_, [wall](const Crowding& queue) {
      return queue.commands >= kFewestCommands && queue.time >= wall / kWallShareDivisor;
    });
  }

 private:
  struct Crowding {
    std::optional<bool> is_nvidias;
    model::Time last_end = 0;
    uint64_t commands = 0;
    model::Time time = 0;
  };

  std::vector<Crowding> queues_;
  bool is_sampled_ = false;
};

}  // namespace clprof::analysis
