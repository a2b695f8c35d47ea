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

  // NVIDIA's is the one driver on which the cost has been measured to matter.
  explicit TimingCost(const model::Model& model)
      : is_sampled_(std::ranges::any_of(model.sites, &model::Site::sampled)) {
    for (const model::Queue& queue : model.queues)
      queues_.push_back(
          {model::traits(queue.device->api).can_be_sampled && queue.device->platform.starts_with("NVIDIA")});
  }

  void command(const model::Command& command) override {
    const model::Site& site = *command.site;
    if (command.status != model::Status::ok) return;
    Crowding& queue = queues_[site.queue->index];
    if (!queue.can_gain) return;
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
    bool can_gain = false;
    model::Time last_end = 0;
    uint64_t commands = 0;
    model::Time time = 0;
  };

  bool is_sampled_;
  std::vector<Crowding> queues_;
};

}  // namespace clprof::analysis
