#include "export/timelines/critical_path.hpp"

#include "export/exporter.hpp"

namespace clprof::exports {
namespace {

using model::Time;

constexpr uint32_t kThread = UINT32_MAX;

// The graph's times leave out what was not recorded.
Time on_axis(const model::IntervalSet& recorded, Time time) {
  for (const auto& [from, until] : recorded.intervals()) {
    if (time <= until - from) return from + std::max<Time>(time, 0);
    time -= until - from;
  }
  return recorded.intervals().back().second;
}

}  // namespace

void walk_critical_path(const model::Trace& trace, const analysis::Graph& graph, const OnStretch& visit) {
  const model::IntervalSet recorded = trace.recorded();
  analysis::find_critical_path(graph, {}, [&](const analysis::Label& label, Time end, Time length) {
    if (length > 0) visit(label, on_axis(recorded, end - length), on_axis(recorded, end));
  });
}

// As ranges, on a thread of its own in each process.
void add_critical_path(model::Trace& trace, Exporter& exporter) {
  model::Timeline timeline(analysis::Graph::kStreams, model::kByGroup);
  analysis::Links links;
  trace.read({&timeline, &links});
  links.match(timeline);
  const analysis::Graph graph = analysis::build_graph(trace, timeline, {}, links);
  model::Model& model = trace.model();
  std::map<const analysis::Label*, const model::Site*> sites;
  const auto describe = [&](const analysis::Label& label) {
    model.processes[label.process->index].thread_names[kThread] = "critical path";
    const std::string* const cause = model.intern(std::string(to_string(label.cause())));
    const std::string* const name = label.role == analysis::Role::work ? label.site->name : cause;
    return &model.add(model::Site{.kind = model::Kind::range,
                                  .process = label.process,
                                  .call = cause,
                                  .name = name,
                                  .symbol = name,
                                  .users_frame = label.site ? label.site->users_frame : nullptr});
  };
  walk_critical_path(trace, graph, [&](const analysis::Label& label, Time start, Time end) {
    const model::Site*& site = sites[&label];
    if (!site) site = describe(label);
    exporter.host_call({.site = site, .thread = kThread, .start = start, .end = end});
  });
}

}  // namespace clprof::exports
