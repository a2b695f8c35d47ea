// The tables of times: by group, by step, and of two runs.
#include "analysis/compare/diff.hpp"
#include "analysis/host/host_summary.hpp"
#include "analysis/steps/step_summary.hpp"
#include "analysis/summary/summary.hpp"
#include "export/json/values.hpp"
#include "symbols/source_text.hpp"

namespace clprof::exports {
namespace {

Json as_json(const analysis::RankSpread& spread, const std::optional<analysis::Straggler>& straggler) {
  return {{"ranks", spread.ranks},
          {"fastest_rank", spread.idlest.rank},
          {"slowest_rank", straggler ? straggler->rank : spread.busiest.rank},
          {"slowest_by", straggler ? "waits" : "device_time"},
          {"busiest_rank", spread.busiest.rank},
          {"min_ns", spread.idlest.total},
          {"median_ns", spread.median},
          {"max_ns", spread.busiest.total},
          {"estimated", spread.is_estimate}};
}

Json as_json(const analysis::Change& change) {
  const auto range = change.range();
  return {{"name", change.name},
          {"old_calls", change.before.calls},
          {"new_calls", change.after.calls},
          {"old_total_ns", change.before.total},
          {"new_total_ns", change.after.total},
          {"change_ns", change.change()},
          {"change_percent", or_null(change.percent())},
          {"noise_ns", or_null(change.noise)},
          {"verdict", to_string(change.verdict)},
          {"estimated", change.is_estimate()},
          {"low_percent", range ? Json(range->first) : Json()},
          {"high_percent", range ? Json(range->second) : Json()},
          {"old_name", change.old_name.empty() ? change.name : change.old_name},
          {"would_settle", or_null(!change.would_settle.empty(), change.would_settle)}};
}

}  // namespace

std::string to_json(const analysis::Summary& summary) {
  Json rows = Json::array(), devices = Json::array();
  for (const analysis::SummaryRow& row : summary.rows) {
    rows.push_back(
        {{"name", row.name},
         {"kind", row.kind ? Json(model::to_string(*row.kind)) : Json()},
         {"calls", row.calls},
         {"total_ns", row.total},
         {"percent", row.percent},
         {"mean_ns", row.mean()},
         {"min_ns", or_null(row.if_timed(row.min))},
         {"median_ns", or_null(row.if_in_detail(row.median))},
         {"p99_ns", or_null(row.if_in_detail(row.p99))},
         {"max_ns", or_null(row.if_timed(row.max))},
         {"bytes", or_null(row.bytes)},
         {"bytes_per_second", or_null(row.bandwidth())},
         {"source", row.main_site->source_line()},
         {"source_text", row.main_site->users_frame
                             ? symbols::source_text(*row.main_site->users_frame, *row.main_site->process)
                             : ""},
         {"library_source", row.main_site->library_line()},
         {"exact_quantiles", row.quantiles_are_exact && !row.is_estimate()},
         {"timed", row.timed},
         {"estimated", row.is_estimate()},
         {"total_error_ns", row.error()},
         {"total_low_ns", row.total - row.below},
         {"total_high_ns", row.high()},
         {"class", row.class_name.empty() ? Json() : Json(row.class_name)},
         {"forward_ns", or_null(row.forward_time())},
         {"backward_ns", or_null(row.backward_time())},
         {"flops", row.flops != 0 ? Json(row.flops) : Json()},
         {"flops_per_second", or_null(row.flops_per_second())}});
    if (const analysis::RankTime* const rank = summary.rank_time_of(row))
      rows.back().update(
          {{"host_ns", rank->host}, {"waiting_ns", rank->waiting}, {"waited_for_ns", rank->waited_for}});
  }
  for (const analysis::DeviceUse& use : summary.devices) {
    const model::Time busy = std::min(use.estimated_busy(), summary.wall),
                      least = use.least_busy(summary.wall), most = use.most_busy(summary.wall);
    devices.push_back(
        {{"name", use.device->label()},
         {"host", use.device->host},
         {"busy_ns", busy},
         {"wall_ns", or_null(summary.model->timing() != model::Timing::durations, summary.wall)},
         {"estimated", use.is_estimate()},
         {"busy_error_ns", std::max(busy - least, most - busy)},
         {"busy_low_ns", least},
         {"busy_high_ns", most},
         {"timed_busy_ns", use.busy},
         {"untimed_may_overlap", use.is_estimate() && use.may_overlap}});
  }
  Json all = {{"by", summary.grouping->name},
              {"rows", rows},
              {"devices", devices},
              {"host",
               {{"waiting_ns", summary.host.waiting},
                {"launching_ns", summary.host.launching},
                {"building_ns", summary.host.building},
                {"allocating_ns", summary.host.allocating},
                {"communicating_ns", summary.host.communicating}}}};
  if (summary.model->timing() != model::Timing::whole) {
    for (Json& time : all["host"]) time = nullptr;
  }
  all["memory"] =
      each_as_json(summary.memory, [&](const auto& each) { return peaks_as_json(*summary.model, each); });
  all["suggests_sampling"] = summary.suggests_sampling;
  if (summary.spread) all["spread"] = as_json(*summary.spread, summary.straggler);
  all.update(counts_as_json(summary.completeness));
  return to_text(all);
}

std::string to_json(const analysis::StepSummary& summary) {
  const auto row_as_json = [&](const analysis::StepRow& row) -> Json {
    const analysis::StepWork& work = row.work;
    const bool is_timed = work.calls != 0, is_step = row.first != 0;
    return {{"name", row.title()},
            {"kind", nullptr},
            {"calls", work.calls},
            {"total_ns", work.total},
            {"percent", summary.percent(row)},
            {"mean_ns", or_null(is_timed, work.mean())},
            {"min_ns", or_null(is_timed, work.min)},
            {"median_ns", or_null(row.median >= 0, row.median)},
            {"p99_ns", or_null(row.p99 >= 0, row.p99)},
            {"max_ns", or_null(is_timed, work.max)},
            {"bytes", or_null(work.bytes != 0, work.bytes)},
            {"start_ns", or_null(is_step, row.start)},
            {"wall_ns", or_null(is_step, row.wall)},
            {"launches", row.launches},
            {"mark", to_string(row.mark)}};
  };
  Json json = {{"by", "step"},
               {"rows", each_as_json(summary.rows(), row_as_json)},
               {"steps", steps_as_json(summary.steps)}};
  json["steps"].erase("rows");
  json.update(counts_as_json(summary.completeness));
  return to_text(json);
}

std::string to_json(const analysis::HostSummary& summary) {
  const auto row_as_json = [](const analysis::HostRow& row) {
    Json json = {{"name", row.name},
                 {"total_ns", row.total},
                 {"self_ns", row.self},
                 {"percent", row.percent},
                 {"device_idle_ns", or_null(row.idle)},
                 {"calls", or_null(row.calls)},
                 {"estimated", row.samples.has_value()},
                 {"samples", or_null(row.samples)},
                 {"total_error_ns", row.error()}};
    for (size_t i = 0; i < model::kThreadStates; ++i)
      json[std::string(model::to_string(static_cast<model::ThreadState>(i))) + "_ns"] =
          or_null(row.samples.has_value(), row.states.times[i]);
    return json;
  };
  Json json = {
      {"by", summary.by}, {"rows", each_as_json(summary.rows, row_as_json)}, {"wall_ns", summary.wall}};
  json.update(counts_as_json(summary.completeness));
  return to_text(json);
}

std::string to_json(const analysis::Diff& diff) {
  const auto whole = [](const analysis::Change& change) { return as_json(change); };
  const auto name = [](const analysis::Change& change) { return change.name; };
  return to_text({{"by", diff.by},
                  {"rows", each_as_json(diff.rows, whole)},
                  {"whole", as_json(diff.whole)},
                  {"old_wall_ns", diff.wall ? Json(diff.wall->before.total) : Json()},
                  {"new_wall_ns", diff.wall ? Json(diff.wall->after.total) : Json()},
                  {"complete", diff.is_complete},
                  {"flaw", or_null(!diff.flaw.empty(), diff.flaw)},
                  {"regressions", each_as_json(diff.regressions, name)},
                  {"undecided", each_as_json(diff.undecided, name)},
                  {"old_runs", diff.runs[0]},
                  {"new_runs", diff.runs[1]},
                  {"device", as_json(diff.device)},
                  {"wall", diff.wall ? as_json(*diff.wall) : Json()},
                  {"step", diff.step ? as_json(*diff.step) : Json()},
                  {"old_peak_bytes", diff.peak_memory ? Json(diff.peak_memory->first) : Json()},
                  {"new_peak_bytes", diff.peak_memory ? Json(diff.peak_memory->second) : Json()},
                  {"causes", each_as_json(diff.causes, whole)}});
}

}  // namespace clprof::exports
