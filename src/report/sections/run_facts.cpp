#include "report/sections/run_facts.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/ranks.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

using model::Status;

constexpr size_t kListsInRun = 8;

// The first `items` that fit, and the `count` of all, which may be more than are at hand.
Json list_of(const auto& items, uint64_t count, size_t bytes, auto&& as_json) {
  BoundedList list(bytes);
  for (const auto& item : items) {
    if (!list.add(as_json(item))) break;
  }
  return {{"count", count}, {"items", list.take()}};
}

std::string filter_as_flags(const model::Filter& filter) {
  std::vector<std::string> flags;
  for (const std::string& name : filter.names) flags.push_back("--name " + name);
  for (const std::string& module : filter.modules) flags.push_back("--module " + module);
  for (const model::Kind kind : filter.kinds)
    flags.push_back(fmt::format("--kind {}", model::to_string(kind)));
  for (const std::string& device : filter.devices) flags.push_back("--device " + device);
  if (!filter.ranks.empty()) flags.push_back(fmt::format("--rank {}", fmt::join(filter.ranks, ",")));
  if (filter.from != 0) flags.push_back(fmt::format("--from {}s", filter.from / 1e9));
  if (filter.until != model::kNoTime) flags.push_back(fmt::format("--until {}s", filter.until / 1e9));
  if (filter.by_launch) flags.emplace_back("--launched");
  return text(fmt::format("{}", fmt::join(flags, " ")));
}

Json log_as_json(const model::InputReport* report) {
  const model::Process& process = *report->process;
  Json json = {{"file", text(model::file_name(report->path))},
               {"format", text(report->format)},
               {"bytes", report->file_size},
               {"host", text(process.host)},
               {"pid", process.pid},
               {"ns", process.end - process.start},
               {"ended", report->ended},
               {"failure", analysis::failure_of(*report)}};
  if (process.rank) json["rank"] = *process.rank;
  return json;
}

Json device_as_json(const model::ClockReport& clock) {
  const model::Device& device = *clock.device;
  return {{"name", text(device.label())},           {"host", text(device.host)},
          {"api", model::traits(device.api).title}, {"driver", text(device.driver)},
          {"compute_units", device.compute_units},  {"memory_bytes", device.memory_bytes},
          {"clock_error_ns", clock.error}};
}

// Each device once, with its least certain clock.
std::vector<model::ClockReport> clocks_of(const std::vector<const model::InputReport*>& reports) {
  std::map<size_t, model::ClockReport> worst;
  for (const model::InputReport* report : reports) {
    for (const model::ClockReport& clock : report->clocks) {
      model::Time& error = worst.try_emplace(clock.device->index, clock).first->second.error;
      error = error < 0 || clock.error < 0 ? -1 : std::max(error, clock.error);
    }
  }
  std::vector<model::ClockReport> clocks;
  clocks.reserve(worst.size());
  for (const auto& [index, clock] : worst) clocks.push_back(clock);
  return clocks;
}

std::set<std::string> notices_of(const model::Trace& trace,
                                 const std::vector<const model::InputReport*>& reports) {
  std::set<std::string> notices;
  for (const model::InputReport* report : reports)
    notices.insert(report->notices.begin(), report->notices.end());
  if (const auto limit = analysis::alignment_limit(trace)) notices.insert(*limit);
  if (const auto shared = analysis::shared_ranks(trace)) notices.insert(*shared);
  return notices;
}

}  // namespace

Json run_as_json(const model::Trace& trace, const analysis::Completeness& completeness, size_t bytes,
                 SourceLines& sources) {
  std::vector<const model::InputReport*> reports = trace.reports();
  std::erase_if(reports,
                [&](const auto* each) { return !each->process || !trace.filter().keeps(*each->process); });
  const model::Process none;
  const model::Process& first = reports.empty() ? none : *reports.front()->process;

  const auto list = [&](const auto& items, auto&& as_json) {
    return list_of(items, items.size(), bytes / kListsInRun, as_json);
  };
  const auto commands = [&](const std::vector<model::Command>& first_ones, Status status) {
    return list_of(first_ones, completeness.count(status), bytes / kListsInRun,
                   [&](const model::Command& command) {
                     Json json = {{"name", text(command.site->brief_name())},
                                  {"source", sources.mention(*command.site)}};
                     if (command.call_start != model::kNoTime) json["at_ns"] = command.call_start;
                     return json;
                   });
  };
  const auto call_as_json = [&](const model::HostCall& call) -> Json {
    return {{"name", short_name(*call.site->call)},
            {"source", sources.mention(*call.site)},
            {"at_ns", call.start}};
  };
  return {{"command", text(first.command)},
          {"host", text(first.host)},
          {"several_hosts", trace.model().has_several_hosts()},
          {"started_ms", first.start_wall_time / 1'000'000},
          {"has_timestamps", trace.model().timing() != model::Timing::durations},
          {"filters", filter_as_flags(trace.filter())},
          {"complete", completeness.is_complete()},
          {"verdict", text(completeness.verdict())},
          {"failure", text(completeness.failure())},
          {"failed_builds", list_of(completeness.failed_builds(), completeness.build_failures(),
                                    bytes / kListsInRun, call_as_json)},
          {"launched", completeness.launched()},
          {"timed", completeness.count(Status::ok)},
          {"sampled", completeness.sampled_out() != 0},
          {"coarse", completeness.coarse()},
          {"logs", list(reports, log_as_json)},
          {"devices", list(clocks_of(reports), device_as_json)},
          {"problems", list(completeness.problems(), text)},
          {"notices", list(notices_of(trace, reports), text)},
          {"in_flight", commands(completeness.in_flight(), Status::unfinished)},
          {"failures", commands(completeness.failures(), Status::failed)},
          {"open_calls", list(completeness.open_calls(), call_as_json)}};
}

}  // namespace clprof::report
