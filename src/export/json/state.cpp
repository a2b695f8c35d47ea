// The state of things: of a recording, of a running program, and of this machine.
#include "analysis/inventory.hpp"
#include "analysis/live/snapshot.hpp"
#include "doctor/checkup.hpp"
#include "export/json/values.hpp"

namespace clprof::exports {
namespace {

Json as_json(const model::Command& command) {
  return {{"name", *command.site->name},
          {"source", command.site->source_line()},
          {"kind", model::to_string(command.site->kind)},
          {"pid", command.site->process->pid},
          {"queue", command.queue().number},
          {"call_start_ns", command.call_start != model::kNoTime ? Json(command.call_start) : Json()}};
}

Json as_json(const model::InputReport& report) {
  const model::Process& process = *report.process;
  Json devices = Json::array();
  for (const model::ClockReport& clock : report.clocks) {
    devices.push_back({{"name", clock.device->label()},
                       {"api", model::to_string(clock.device->api)},
                       {"driver", clock.device->driver},
                       {"compute_units", clock.device->compute_units},
                       {"memory_bytes", clock.device->memory_bytes},
                       {"clock_mhz", clock.device->clock_mhz},
                       {"compute_capability", clock.device->compute_capability},
                       {"clock_error_ns", clock.error < 0 ? Json() : Json(clock.error)},
                       {"clock_drift_ppm", clock.drift * 1e6},
                       {"clock_pieces", clock.pieces}});
  }
  return {{"path", report.path},
          {"format", report.format},
          {"bytes", report.file_size},
          {"host", process.host},
          {"pid", process.pid},
          {"rank", or_null(process.rank)},
          {"command", process.command},
          {"start_ns", process.start},
          {"end_ns", process.end},
          {"ended", report.ended},
          {"devices", devices},
          {"lacks", report.lacks},
          {"exit_status", or_null(report.exit_status)},
          {"signal", or_null(report.signal != 0, report.signal)}};
}

Json as_json(const std::vector<analysis::Snapshot::Open>& all) {
  Json list = Json::array();
  for (const auto& open : all) {
    list.push_back({{"name", *open.site->name},
                    {"call", *open.site->call},
                    {"source", open.site->source_line()},
                    {"count", open.count},
                    {"oldest_ns", open.oldest}});
  }
  return list;
}

Json thread_as_json(const model::HostSample& sample) {
  const model::HostStack& stack = *sample.stack;
  const model::Frame* const frame = stack.users_frame();
  Json frames = Json::array();
  for (const model::Frame* each = stack.innermost; each; each = each->caller)
    frames.push_back({{"function", *each->function}, {"source", each->source()}});
  return {{"pid", stack.process->pid},
          {"rank", or_null(stack.process->rank)},
          {"thread", sample.thread},
          {"state", model::to_string(sample.state)},
          {"source", frame ? frame->source() : ""},
          {"function", frame ? *symbols::function_around(*frame).function : ""},
          {"call", stack.library_call ? *stack.library_call : ""},
          {"stack", frames}};
}

Json stuck_as_json(const analysis::StuckCollective& stuck) {
  return {{"name", *stuck.site->name},
          {"source", stuck.site->source_line()},
          {"number", stuck.number},
          {"inside", stuck.inside},
          {"absent", each_as_json(stuck.absent, [](const analysis::StuckCollective::Absent& each) -> Json {
             return {{"rank", each.rank}, {"source", each.source}, {"text", each.text}};
           })}};
}

}  // namespace

Json counts_as_json(const analysis::Completeness& counts) {
  using model::Status;
  return {{"complete", counts.is_complete()},
          {"program_failure", or_null(!counts.failure().empty(), counts.failure())},
          {"build_failures", counts.build_failures()},
          {"launched", counts.launched()},
          {"timed", counts.count(Status::ok)},
          {"unfinished", counts.count(Status::unfinished)},
          {"failed", counts.count(Status::failed)},
          {"invalid", counts.count(Status::invalid)},
          {"untimed", counts.count(Status::untimed)},
          {"sampled_out", counts.sampled_out()},
          {"coarse", counts.coarse()},
          {"dropped", counts.dropped()},
          {"rejected", counts.rejected()},
          {"overwritten", counts.overwritten()},
          {"detail_from_ns", counts.detail_from()}};
}

std::string to_text(const Json& json, bool on_one_line) {
  return json.dump(on_one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string to_json(const analysis::Inventory& inventory) {
  const analysis::Completeness& counts = inventory.completeness;
  const auto command_as_json = [](const model::Command& command) { return as_json(command); };
  Json info = counts_as_json(counts);
  info["in_flight"] = each_as_json(counts.in_flight(), command_as_json);
  info["failures"] = each_as_json(counts.failures(), command_as_json);
  info["failed_builds"] = each_as_json(counts.failed_builds(), [](const model::HostCall& build) -> Json {
    return {{"call", *build.site->call},
            {"pid", build.site->process->pid},
            {"source", build.site->source_line()},
            {"start_ns", build.start},
            {"error", build.error}};
  });
  info["open_calls"] = each_as_json(counts.open_calls(), [](const model::HostCall& call) -> Json {
    return {{"call", *call.site->call},
            {"pid", call.site->process->pid},
            {"thread", call.thread},
            {"source", call.site->source_line()},
            {"start_ns", call.start}};
  });
  info["threads"] = each_as_json(inventory.threads, thread_as_json);
  info["stuck_collectives"] = each_as_json(inventory.stuck, stuck_as_json);
  info["logs"] =
      each_as_json(inventory.inputs, [](const model::InputReport* report) { return as_json(*report); });
  info["problems"] = counts.problems();
  return to_text(info);
}

std::string to_json(const analysis::Snapshot& snapshot) {
  Json processes = Json::array(), devices = Json::array(), rows = Json::array();
  for (const auto& [process, state] : snapshot.processes) {
    processes.push_back({{"host", process->host},
                         {"pid", process->pid},
                         {"rank", or_null(process->rank)},
                         {"state", input::LiveRun::to_string(state)}});
  }
  for (const auto& [device, busy] : snapshot.devices)
    devices.push_back({{"name", snapshot.model->title_of(*device)}, {"busy_ns", busy}});
  for (const auto& [site, recent, total] : snapshot.rows) {
    rows.push_back({{"name", *site->name},
                    {"source", site->source_line()},
                    {"recent_calls", recent.calls},
                    {"recent_ns", recent.estimated_time()},
                    {"calls", total.calls},
                    {"total_ns", total.estimated_time()},
                    {"estimated", total.left_out != 0}});
  }
  const auto memory_as_json = [&](const analysis::DeviceMemory& memory) -> Json {
    const auto& reserved = memory.at(model::MemoryLevel::reserved);
    return {{"name", snapshot.model->title_of(*memory.device)},
            {"bytes", memory.at(memory.main_level()).now},
            {"reserved_bytes", or_null(reserved.is_used, reserved.now)},
            {"host_bytes", memory.at(model::MemoryLevel::host).now}};
  };
  return to_text({{"now_ns", snapshot.now},
                  {"window_ns", snapshot.window},
                  {"processes", processes},
                  {"commands_per_second", snapshot.per_second(snapshot.recent.calls)},
                  {"bytes_per_second", snapshot.per_second(snapshot.recent.bytes)},
                  {"devices", devices},
                  {"memory", each_as_json(snapshot.memory, memory_as_json)},
                  {"rows", rows},
                  {"in_flight", as_json(snapshot.in_flight)},
                  {"open_calls", as_json(snapshot.open_calls)},
                  {"threads", each_as_json(snapshot.threads, thread_as_json)},
                  {"dropped", snapshot.dropped},
                  {"damaged_chunks", snapshot.damaged_chunks}},
                 true);
}

std::string to_json(const doctor::Checkup& checkup) {
  const auto finding_as_json = [](const doctor::Finding& finding) -> Json {
    return {{"state", to_string(finding.state)},
            {"topic", finding.topic},
            {"text", finding.text},
            {"mend", finding.mend}};
  };
  return to_text({{"opencl", checkup.records_opencl},
                  {"cuda", checkup.records_cuda},
                  {"findings", each_as_json(checkup.findings, finding_as_json)}});
}

}  // namespace clprof::exports
