#pragma once

#include "analysis/summary/groups.hpp"

namespace clprof::analysis {

// Time that the host's threads spent inside the API, added over threads.
struct HostTime final : trace::Visitor {
  Time waiting = 0;  // also in blocking copies and maps
  Time launching = 0;
  Time building = 0;
  Time allocating = 0;

  void host_call(const trace::HostCall& call) override {
    if (call.end == trace::kNoTime || trace::is_annotation(call.site->kind)) return;
    const trace::Kind kind = call.site->kind;
    if (kind == trace::Kind::profiler) return;
    Time& sum = kind == trace::Kind::build                          ? building
                : kind == trace::Kind::allocation                   ? allocating
                : log::is_command(kind) && !call.site->holds_host() ? launching
                                                                    : waiting;
    sum = saturating_add(sum, call.end - call.start);
  }
};

}  // namespace clprof::analysis
