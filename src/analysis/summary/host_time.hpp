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
    if (call.end == model::kNoTime || model::is_annotation(call.site->kind)) return;
    const model::Kind kind = call.site->kind;
    if (kind == model::Kind::profiler || kind == model::Kind::other_call) return;
    const bool launches = kind == model::Kind::signal || (log::is_command(kind) && !call.site->holds_host());
    Time& sum = kind == model::Kind::build           ? building
                : kind == model::Kind::allocation    ? allocating
                : kind == model::Kind::communication ? communicating
                : launches                           ? launching
                                                     : waiting;
    sum = saturating_add(sum, call.end - call.start);
  }
};

}  // namespace clprof::analysis
