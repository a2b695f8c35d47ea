#include "analysis/replay/edges/track.hpp"

namespace clprof::analysis {

Time Track::Usual::of(const Label& label) const {
  switch (label.role) {
    case Role::latency: return latency.mean();
    case Role::wake: return wake.mean();
    case Role::call: return (log::is_command(label.site->kind) ? launch : wait).mean();
    default: return gap.mean();
  }
}

Track::Track(Graph& graph, const model::Process& process, const model::IntervalSet& recorded, Stages stages)
    : graph_(graph),
      process_(process),
      recorded_(recorded),
      has_holes_(recorded.intervals().size() > 1),
      begin_(recorded.intervals().front().first),
      end_(recorded.intervals().back().second),
      stages_(stages) {}

Slot Track::new_slot() {
  size_t& slots = graph_.needs[process_.index].slots;
  if (slots <= UINT16_MAX) return slots++;
  graph_.lack = "a process has over 65,000 threads and queues";
  return UINT16_MAX;
}

// `early` is how long before the time of the slot the part came.
void Track::post(const Link& link, Slot from, Time early) {
  if (link.waited > 0) add({.length = link.waited, .op = Edge::awaited});
  add({.length = -link.skew - early, .label = link.port, .op = Edge::post, .from = from, .to = link.parts});
}

void Track::receive(const Link& link, Slot to, bool binds) {
  add({.length = link.skew,
       .label = link.port,
       .op = Edge::receive,
       .is_critical = binds,
       .from = static_cast<Slot>(link.last),
       .to = to});
}

}  // namespace clprof::analysis
