#include "analysis/explain/explanation.hpp"

#include "export/json/values.hpp"

namespace clprof::exports {
namespace {

using namespace analysis;

Json running_as_json(const Running& running) {
  return {{"source", source_of(running.place)},
          {"function", running.function},
          {"call", running.call},
          {"range", running.ranges},
          {"state", or_null(running.samples.has_value(), model::to_string(running.state))},
          {"ns", running.time},
          {"samples", or_null(running.samples)},
          {"text", running.describe()}};
}

Json collective_as_json(const CollectiveRow& row) {
  return {{"name", *row.site->name},
          {"operation", row.operation ? Json(*row.operation) : Json()},
          {"source", row.site->source_line()},
          {"communicator", row.group_name()},
          {"calls", row.calls},
          {"bytes", or_null(row.bytes != 0, row.bytes)},
          {"ns", row.time},
          {"waiting_ns", row.waiting}};
}

Json part_as_json(const Part& part) {
  Json json = {{"cause", to_string(part.cause)}, {"ns", part.time},        {"source", source_of(part.place)},
               {"phase", to_string(part.phase)}, {"count", part.count},    {"after", source_of(part.after)},
               {"before", source_of(part.next)}, {"text", part.describe()}};
  if (!part.running.empty()) json["running"] = each_as_json(part.running, running_as_json);
  if (part.awaited)
    json["awaited"] = part.awaited->kind == model::Kind::signal ? *part.awaited->call : *part.awaited->name;
  return json;
}

Json ledger_as_json(const model::Model& model, const DeviceLedger& ledger) {
  const auto phase_as_json = [&](Phase phase) -> Json {
    const auto index = static_cast<size_t>(phase);
    return {{"phase", to_string(phase)},
            {"from_ns", ledger.phase_bounds[index]},
            {"until_ns", ledger.phase_bounds[index + 1]},
            {"ns", ledger.wall(phase)}};
  };
  return {{"name", model.title_of(*ledger.device)},
          {"wall_ns", ledger.wall()},
          {"busy_ns", ledger.busy()},
          {"phases", each_as_json(kPhases, phase_as_json)},
          {"parts", each_as_json(ledger.parts, part_as_json)}};
}

Json advice_as_json(const Advice& advice) {
  return {{"rule", advice.rule},
          {"source", source_of(advice.place)},
          {"saves_ns", advice.saves},
          {"text", advice.title + ". " + advice.evidence + " " + advice.change},
          {"title", advice.title},
          {"evidence", advice.evidence},
          {"change", advice.change},
          {"bytes_per_step", or_null(advice.bytes_per_step > 0, advice.bytes_per_step)},
          {"full_at_step", or_null(advice.full_at_step != 0, advice.full_at_step)}};
}

Json step_as_json(const StepRow& row) {
  const auto steps = static_cast<Time>(row.steps());
  return {{"first", row.first},          {"last", row.last},           {"start_ns", row.start},
          {"wall_ns", row.wall / steps}, {"longest_ns", row.longest},  {"device_ns", row.work.total / steps},
          {"commands", row.launches},    {"mark", to_string(row.mark)}};
}

Json kernel_as_json(const TensorRow& row) {
  return {{"name", row.name}, {"use", to_string(row.use)}, {"rule", row.rule}, {"ns", row.total()}};
}

Json operator_as_json(const TensorRow& row) {
  Json json = kernel_as_json(row);
  for (const TensorUse use : {TensorUse::yes, TensorUse::no, TensorUse::unknown})
    json[std::string(to_string(use)) + "_ns"] = row.time_of(use);
  return json;
}

}  // namespace

Json steps_as_json(const Steps& steps) {
  return {{"found", steps.count != 0},  {"inferred", steps.inferred},
          {"basis", steps.basis},       {"count", steps.count},
          {"warm_up", steps.warm_up},   {"median_ns", steps.median},
          {"outliers", steps.outliers}, {"rows", each_as_json(steps.rows, step_as_json)}};
}

Json explanation_as_json(const Explanation& explanation) {
  const auto device_as_json = [&](const DeviceLedger& each) {
    return ledger_as_json(*explanation.model, each);
  };
  return {{"headline", explanation.headline},
          {"devices", each_as_json(explanation.devices, device_as_json)},
          {"advice", each_as_json(explanation.advice, advice_as_json)},
          {"steps", steps_as_json(explanation.steps)},
          {"tensor_cores",
           {{"kernels", each_as_json(explanation.tensor_cores.kernels, kernel_as_json)},
            {"operators", each_as_json(explanation.tensor_cores.operators, operator_as_json)}}},
          {"collectives", each_as_json(explanation.collectives, collective_as_json)},
          {"slowest_rank", explanation.straggler ? Json(explanation.straggler->rank) : Json()},
          {"limits", explanation.limits}};
}

std::string to_json(const Explanation& explanation) {
  Json json = explanation_as_json(explanation);
  json.update(counts_as_json(explanation.completeness));
  return to_text(json);
}

}  // namespace clprof::exports
