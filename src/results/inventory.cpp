// `clprof info`, and the counts of commands that every result's JSON ends with.
#include "analysis/inventory.hpp"

#include <fmt/format.h>

#include "results/shared.hpp"
#include "support/units.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

constexpr size_t kMostInText = 10;

std::string describe(const model::ClockReport& clock) {
  std::string text = clock.error == 0  ? "the host's own"
                     : clock.error < 0 ? "fitted, with no known bound on the error"
                                       : "fitted to within " + format_duration(clock.error);
  if (clock.is_coarse) text += ", coarse (from CUDA events)";
  if (clock.drift != 0) text += fmt::format(", drift {:+.1f} ppm", clock.drift * 1e6);
  if (clock.pieces > 1) text += fmt::format(", unsteady ({} pieces)", clock.pieces);
  return text;
}

std::string describe(const model::Command& command) {
  std::string text = fmt::format("{} on queue {} of process {}", command.site->brief_name(),
                                 command.queue().number, command.site->process->pid);
  if (command.call_start != model::kNoTime) text += ", launched at " + format_duration(command.call_start);
  if (const std::string source = command.site->source_line(); !source.empty()) text += " from " + source;
  return text;
}

std::string describe(const model::HostSample& sample) {
  const model::Process& process = *sample.stack->process;
  const std::string place = place_of(*sample.stack);
  return fmt::format(
      "{} of {} was {}{}{}", sample.thread,
      process.rank ? fmt::format("rank {}", *process.rank) : fmt::format("process {}", process.pid),
      model::in_words(sample.state), place.empty() ? "" : " ", place);
}

// It goes before the length of the process's life.
std::string ending_of(const model::InputReport& report) {
  if (const std::string failure = failure_of(report); !failure.empty()) return failure + " after";
  return report.is_imported ? "recorded for" : report.ended ? "ended after" : "last seen after";
}

// "ranks 0, 2-7"
std::string list_of_ranks(const std::vector<uint32_t>& ranks) {
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    spans.push_back(first == last ? std::to_string(ranks[first])
                                  : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(spans, ", "));
}

std::string describe(const StuckCollective& stuck) {
  const std::string source = stuck.site->source_line();
  std::string text = fmt::format(
      "{} never left {}{}, {} {} of {}", list_of_ranks(stuck.inside), stuck.site->brief_name(),
      source.empty() ? "" : " at " + source,
      stuck.is_numbered_among_all_to_alls ? "all-to-all" : "collective", format_count(stuck.number),
      stuck.ranks != 0 ? "a group of " + counted(stuck.ranks, "rank") : "its communicator");
  if (stuck.replay != 0) text += fmt::format(", in replay {} of its graph", format_count(stuck.replay));
  if (stuck.last_number != stuck.number) text += ", or a later one up to " + format_count(stuck.last_number);
  return text;
}

Json command_as_json(const model::Command& command) {
  return {{"name", *command.site->name},
          {"source", command.site->source_line()},
          {"kind", model::to_string(command.site->kind)},
          {"pid", command.site->process->pid},
          {"queue", command.queue().number},
          {"call_start_ns", or_null(command.call_start != model::kNoTime, command.call_start)}};
}

Json log_as_json(const model::InputReport& report) {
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
                       {"clock_error_ns", or_null(clock.error >= 0, clock.error)},
                       {"clock_drift_ppm", clock.drift * 1e6},
                       {"clock_pieces", clock.pieces}});
  }
  return {{"path", report.path},
          {"format", report.format},
          {"bytes", report.file_size},
          {"host", process.host},
          {"pid", process.pid},
          {"rank", json_of(process.rank)},
          {"command", process.command},
          {"start_ns", process.start},
          {"end_ns", process.end},
          {"ended", report.ended},
          {"devices", devices},
          {"lacks", report.lacks},
          {"exit_status", json_of(report.exit_status)},
          {"signal", unless_zero(report.signal)}};
}

Json stuck_as_json(const StuckCollective& stuck) {
  return {{"name", *stuck.site->name},
          {"source", stuck.site->source_line()},
          {"number", stuck.number},
          {"last_number", stuck.last_number},
          {"replay", unless_zero(stuck.replay)},
          {"inside", stuck.inside},
          {"absent", each_as_json(stuck.absent, [](const StuckCollective::Absent& each) -> Json {
             return {{"rank", each.rank}, {"source", each.source}, {"text", each.text}};
           })}};
}

}  // namespace

Json counts_as_json(const Completeness& counts) {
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

Text to_text(const Inventory& inventory, const Style& style) {
  const Completeness& counts = inventory.completeness;
  Text text(style);
  const auto line = [&](std::string_view label, const std::string& value) {
    text.line(fmt::format("{:<11}{}", label, value));
  };
  for (const model::InputReport* report : inventory.inputs) {
    const model::Process& process = *report->process;
    line("Log", fmt::format("{} ({}, {})", report->path, report->format, format_bytes(report->file_size)));
    if (!process.command.empty()) line("Program", process.command);
    if (process.pid != 0)
      line("Process",
           fmt::format("{}{}{}, {} {}", process.pid, process.host.empty() ? "" : " on " + process.host,
                       process.rank ? fmt::format(", rank {}", *process.rank) : "", ending_of(*report),
                       format_duration(process.end - process.start)));
    for (const model::ClockReport& clock : report->clocks) {
      const model::Device& device = *clock.device;
      line("Device", fmt::format("{}, {}{}", device.label(), model::to_string(device.api),
                                 report->is_imported ? "" : " driver " + device.driver));
      if (!report->is_imported) line("Its clock", describe(clock));
    }
    for (const std::string& lack : report->lacks) line("Lacks", lack);
    text.line();
  }
  const auto list = [&](std::string_view label, const auto& items, size_t count, auto&& words) {
    for (size_t i = 0; i < std::min(items.size(), kMostInText); ++i) line(label, words(items[i]));
    if (count > kMostInText) line("", "and " + format_count(count - kMostInText) + " more");
  };
  const auto described = [](const auto& item) { return describe(item); };
  list("Failed", counts.failed_builds(), counts.build_failures(), [](const model::HostCall& build) {
    const std::string source = build.site->source_line();
    return fmt::format("{} of process {} with {}, called at {}{}", *build.site->call,
                       build.site->process->pid, build_error_name(build), format_duration(build.start),
                       source.empty() ? "" : " from " + source);
  });
  list("Failed", counts.failures(), counts.count(model::Status::failed), described);
  list("In flight", counts.in_flight(), counts.count(model::Status::unfinished), described);
  list("Inside", counts.open_calls(), counts.open_calls().size(), [](const model::HostCall& call) {
    return fmt::format("{} on thread {}, since {}", *call.site->call, call.thread,
                       format_duration(call.start));
  });
  list("Thread", inventory.threads, inventory.threads.size(), described);
  for (const StuckCollective& stuck :
       std::span(inventory.stuck).first(std::min(inventory.stuck.size(), kMostInText))) {
    line("Stuck", describe(stuck));
    list("", stuck.absent, stuck.absent.size(), [](const auto& absent) {
      return fmt::format("rank {} never came: it {}", absent.rank, absent.text);
    });
  }
  text.line(counts.verdict());
  return text;
}

std::string to_json(const Inventory& inventory) {
  const Completeness& counts = inventory.completeness;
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
  info["threads"] = threads_table().json(inventory.threads);
  info["stuck_collectives"] = each_as_json(inventory.stuck, stuck_as_json);
  info["logs"] = each_as_json(inventory.inputs, [](auto* report) { return log_as_json(*report); });
  info["problems"] = counts.problems();
  return dumped(info);
}

}  // namespace clprof::results
