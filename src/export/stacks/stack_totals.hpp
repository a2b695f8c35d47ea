#pragma once

#include <algorithm>
#include <map>

#include "analysis/host/stack_times.hpp"
#include "analysis/tree/site_times.hpp"
#include "export/exporter.hpp"

namespace clprof::exports {

// For the formats that show time by call path: adds up the device's by site, or the host's by sampled stack.
class StackTotals : public Exporter {
 public:
  // The host's time needs a timeline. With none given, this fills one of its own.
  StackTotals(const model::Model& model, bool shows_host, model::Timeline* shared = nullptr)
      : model_(model),
        shows_host_(shows_host),
        own_timeline_(shared ? 0 : analysis::StackTimes::streams_for(model), model::kByGroup),
        timeline_(shared ? *shared : own_timeline_) {}

  void command(const model::Command& command) override {
    if (shows_host_) return own_timeline_.command(command);
    sites_.command(command);
  }
  void host_call(const model::HostCall& call) override { sites_.host_call(call); }
  void host_sample(const model::HostSample& sample) override {
    if (shows_host_) own_timeline_.host_sample(sample);
  }

  analysis::SiteTimes& sites() { return sites_; }

 protected:
  struct Total {
    const model::Site* site = nullptr;
    uint64_t calls = 0;  // or samples
    uint64_t nanoseconds = 0;
    const model::HostStack* stack = nullptr;  // in place of a site
    uint64_t idle_nanoseconds = 0;
    std::string_view name;  // of a stack with no frames

    // What ends the path, below its frames. Empty if the last frame does.
    std::string_view leaf() const {
      if (site) return *site->name;
      return stack->innermost ? std::string_view() : name;
    }
  };

  bool shows_host() const { return shows_host_; }

  // Call once. Calls `visit(total, frames)`, with the outermost frame first.
  void each_path(auto&& visit) {
    for (const auto& [index, total] : sites_.totals())
      totals_[index] = {total.site, total.calls, total.nanoseconds};
    if (shows_host_) host_.emplace(model_, timeline_);
    for (const analysis::StackTime& time : host_ ? host_->all() : std::vector<analysis::StackTime>()) {
      totals_[time.stack->index] = {nullptr,
                                    time.samples,
                                    static_cast<uint64_t>(time.total()),
                                    time.stack,
                                    static_cast<uint64_t>(time.idle),
                                    time.name()};
    }
    std::vector<const model::Frame*> frames;
    for (const auto& [index, total] : totals_) {
      frames.clear();
      for (const model::Frame* frame = total.site ? total.site->stack : total.stack->innermost; frame;
           frame = frame->caller)
        frames.push_back(frame);
      std::ranges::reverse(frames);
      visit(total, frames);
    }
  }

  std::vector<std::string> notices() const {
    if (shows_host_ && totals_.empty()) return {"this run has no samples of the host"};
    if (!sites_.is_estimate()) return {};
    return {"the run was sampled, so these times are estimates; clprof summary gives their errors"};
  }

 private:
  const model::Model& model_;
  bool shows_host_;
  model::Timeline own_timeline_;
  model::Timeline& timeline_;
  std::optional<analysis::StackTimes> host_;
  analysis::SiteTimes sites_;
  std::map<size_t, Total> totals_;
};

}  // namespace clprof::exports
