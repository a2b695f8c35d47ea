#pragma once

#include <algorithm>
#include <map>

#include "analysis/sampling.hpp"
#include "export/exporter.hpp"

namespace clprof::exports {

// For the formats that show device time by call path: adds it up by site, and gives each site's path.
class StackTotals : public Exporter {
 public:
  void command(const model::Command& command) override {
    untimed_.command(command);
    if (command.status != model::Status::ok) return;
    Total& total = totals_[command.site->index];
    total = {command.site, total.calls + 1, total.nanoseconds + command.duration};
  }

 protected:
  struct Total {
    const model::Site* site = nullptr;
    uint64_t calls = 0;
    uint64_t nanoseconds = 0;
  };

  // Call once. Calls `visit(total, frames)`, with the outermost frame first.
  void each_path(auto&& visit) {
    untimed_.each([this](const model::Site& site, const analysis::Estimate& estimate) {
      Total& total = totals_[site.index];
      total = {&site, total.calls + estimate.commands, total.nanoseconds + estimate.time()};
      is_estimate_ = true;
    });
    std::vector<const model::Frame*> frames;
    for (const auto& [index, total] : totals_) {
      frames.clear();
      for (const model::Frame* frame = total.site->stack; frame; frame = frame->caller)
        frames.push_back(frame);
      std::ranges::reverse(frames);
      visit(total, frames);
    }
  }

  std::vector<std::string> notices() const {
    if (!is_estimate_) return {};
    return {"the run was sampled, so these times are estimates; clprof summary gives their errors"};
  }

 private:
  analysis::UntimedWork untimed_;
  bool is_estimate_ = false;
  std::map<size_t, Total> totals_;
};

}  // namespace clprof::exports
