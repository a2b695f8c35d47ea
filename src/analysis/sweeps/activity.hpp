// The one definition of what a device is doing, and so of its being busy.
#pragma once

#include <utility>

#include "analysis/sweeps/cause.hpp"
#include "model/model.hpp"

namespace clprof::analysis {

using model::Time;

// A command buffer or a native kernel is `other`.
inline bool computes(const model::Site& site) {
  return site.kind == model::Kind::kernel || site.kind == model::Kind::other;
}

// Follows one device's commands in order of start, and gives each instant to one of those that run. Computing
// hides communication, and either hides a transfer.
class Activity {
 public:
  struct Running {
    const model::Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    const std::string* ranges = nullptr;
    bool was_shown = false;
  };

  explicit Activity(Time begin = 0) : now_(begin) {}

  // Calls `show(from, end, cause, running)` for the time up to `until` in which commands ran, and stops where
  // the device falls idle.
  void advance(Time until, auto&& show) {
    const auto give_to = [&](Running& running, Cause cause) {
      const Time end = std::min(running.end, until);
      if (end <= now_) return;
      show(now_, end, cause, std::as_const(running));
      running.was_shown = true;
      now_ = end;
    };
    give_to(kernel_, Cause::kernel);
    give_to(exchange_, Cause::communication);
    give_to(transfer_, Cause::transfer);
  }
  // While `advance` shows a stretch that lasts until `end`: up to when communication runs hidden behind it.
  // That is before the stretch if none does.
  Time overlapped_until(Cause cause, Time end) const {
    return cause == Cause::kernel ? std::min(end, exchange_.end) : 0;
  }
  void idle_until(Time time) { now_ = std::max(now_, time); }
  // Advance to its start first.
  void start(const Running& command) {
    idle_until(command.start);
    Running& longest = command.site->communicates ? exchange_ : computes(*command.site) ? kernel_ : transfer_;
    if (command.end > longest.end) longest = command;
  }

  Time now() const { return now_; }

 private:
  Time now_;
  // Of each kind, the command that ends last.
  Running kernel_;
  Running exchange_;
  Running transfer_;
};

}  // namespace clprof::analysis
