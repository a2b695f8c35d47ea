// The columns of calls, ranges and allocations. As with those of commands, only add at the end.
#pragma once

#include "export/rows/columns.hpp"

namespace clprof::exports {

namespace column_detail {

using model::HostCall;
using model::MemoryChange;

inline Number duration(const HostCall& call) {
  return call.end == model::kNoTime ? Number() : call.end - call.start;
}
inline SignedNumber error(int32_t code) { return code == 0 ? SignedNumber() : code; }

inline constexpr std::tuple kCallColumns{
    Column{"kind", [](const Site& s) { return model::to_string(s.kind); }},
    Column{"call", [](const Site& s) { return *s.call; }},
    Column{"name", [](const Site& s) { return log::is_command(s.kind) ? *s.name : ""; }},
    Column{"start_ns", [](const HostCall& c) { return time(c.start); }},
    Column{"duration_ns", duration},
    Column{"end_ns", [](const HostCall& c) { return time(c.end); }},
    Column{"error", [](const HostCall& c) { return error(c.error); }},
    Column{"bytes", [](const HostCall& c) { return nonzero(c.bytes); }},
    Column{"device",
           [](const Site& s) {
             return s.queue ? s.queue->device->label() : s.allocates_on ? s.allocates_on->label() : "";
           }},
    Column{"queue", [](const Site& s) { return s.queue ? nonzero(s.queue->number) : Number(); }},
    Column{"host", [](const Site& s) { return s.process->host; }},
    Column{"pid", [](const Site& s) { return nonzero(s.process->pid); }},
    Column{"rank", [](const Site& s) { return Number(s.process->rank); }},
    Column{"thread", [](const HostCall& c) { return nonzero(c.thread); }},
    Column{"operator", [](const Site& s) { return s.operators ? *s.operators : ""; }},
    Column{"source", [](const Site& s) { return s.source_line(); }},
    Column{"module", [](const Site& s) { return s.module_name(); }},
};

inline constexpr std::tuple kRangeColumns{
    Column{"kind", [](const Site& s) { return model::to_string(s.kind); }},
    Column{"name", [](const Site& s) { return *s.name; }},
    Column{"start_ns", [](const HostCall& c) { return time(c.start); }},
    Column{"duration_ns", duration},
    Column{"end_ns", [](const HostCall& c) { return time(c.end); }},
    Column{"domain", [](const Site& s) { return *s.call; }},
    Column{"host", [](const Site& s) { return s.process->host; }},
    Column{"pid", [](const Site& s) { return nonzero(s.process->pid); }},
    Column{"rank", [](const Site& s) { return Number(s.process->rank); }},
    Column{"thread", [](const HostCall& c) { return nonzero(c.thread); }},
};

inline std::string_view event_of(const MemoryChange& change) {
  if (change.cause == MemoryChange::Cause::overwritten) return "overwritten";
  return change.error != 0 ? "failure" : change.bytes < 0 ? "release" : "allocation";
}

inline constexpr std::tuple kAllocationColumns{
    Column{"kind", event_of},
    Column{"level", [](const MemoryChange& m) { return model::to_string(m.level); }},
    Column{"time_ns", [](const MemoryChange& m) { return time(m.time); }},
    Column{"bytes", [](const MemoryChange& m) { return SignedNumber(m.error != 0 ? 0 : m.bytes); }},
    Column{"refused_bytes", [](const MemoryChange& m) { return nonzero(m.error != 0 ? m.bytes : 0); }},
    Column{"error", [](const MemoryChange& m) { return error(m.error); }},
    Column{"device", [](const MemoryChange& m) { return m.device->label(); }},
    Column{"host", [](const MemoryChange& m) { return m.process->host; }},
    Column{"pid", [](const MemoryChange& m) { return nonzero(m.process->pid); }},
    Column{"rank", [](const MemoryChange& m) { return Number(m.process->rank); }},
    Column{"call", [](const Site& s) { return *s.call; }},
    Column{"operator", [](const Site& s) { return s.operators ? *s.operators : ""; }},
    Column{"source", [](const Site& s) { return s.source_line(); }},
    Column{"module", [](const Site& s) { return s.module_name(); }},
};

}  // namespace column_detail

}  // namespace clprof::exports
