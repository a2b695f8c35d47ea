#pragma once

#include "analysis/sampling.hpp"

namespace clprof::analysis {

// Time that the host's threads spent inside the API, added over threads.
struct HostTime final : model::Visitor {
  Time waiting = 0;  // also in blocking copies and maps
  Time launching = 0;
  Time building = 0;
  Time allocating = 0;
  Time communicating = 0;

  void host_call(const model::HostCall& call) override {
    if (call.end != model::kNoTime) add(*call.site, call.end - call.start);
  }
  void overwritten(const model::Overwritten& totals) override { add(*totals.site, totals.call_time); }

 private:
  void add(const model::Site& site, Time time) {
    const model::Kind kind = site.kind;
    if (model::is_annotation(kind) || kind == model::Kind::profiler || kind == model::Kind::other_call)
      return;
    const bool launches = kind == model::Kind::signal || (log::is_command(kind) && !site.holds_host());
    Time& sum = kind == model::Kind::build           ? building
                : kind == model::Kind::allocation    ? allocating
                : kind == model::Kind::communication ? communicating
                : launches                           ? launching
                                                     : waiting;
    sum = saturating_add(sum, time);
  }
};

}  // namespace clprof::analysis
