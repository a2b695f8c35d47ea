#include <fmt/format.h>

#include "arguments/input_flags.hpp"
#include "json.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace {

using analysis::Completeness;

constexpr size_t kMostInText = 10;

struct Options {
  Inputs inputs;
  std::string format = "text";
  bool strict = false;
};

std::string describe(const trace::ClockReport& clock) {
  std::string text = clock.error == 0  ? "the host's own"
                     : clock.error < 0 ? "fitted, with no known bound on the error"
                                       : "fitted to within " + format_duration(clock.error);
  if (clock.is_coarse) text += ", coarse (from CUDA events)";
  if (clock.drift != 0) text += fmt::format(", drift {:+.1f} ppm", clock.drift * 1e6);
  if (clock.pieces > 1) text += fmt::format(", unsteady ({} pieces)", clock.pieces);
  return text;
}

std::string describe(const trace::Command& command) {
  std::string text = fmt::format("{} on queue {} of process {}", trace::shorten(*command.site->name),
                                 command.queue().number, command.site->process->pid);
  if (command.call_start != trace::kNoTime) text += ", launched at " + format_duration(command.call_start);
  if (const std::string source = command.site->source_line(); !source.empty()) text += " from " + source;
  return text;
}

std::string as_text(const trace::Trace& trace, const Completeness& counts) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<11}{}\n", label, printable(value));
  };
  for (const trace::SourceReport* report : trace.reports()) {
    const trace::Process& process = *report->process;
    if (!trace.filter().keeps(process)) continue;
    line("Log", fmt::format("{} ({}, {})", report->path, report->format, format_bytes(report->file_size)));
    if (!process.command.empty()) line("Program", process.command);
    if (!process.host.empty())
      line("Process", fmt::format("{} on {}{}, {} {}", process.pid, process.host,
                                  process.rank ? fmt::format(", rank {}", *process.rank) : "",
                                  report->ended ? "ended after" : "last seen after",
                                  format_duration(process.end - process.start)));
    for (const trace::ClockReport& clock : report->clocks) {
      const trace::Device& device = *clock.device;
      line("Device",
           fmt::format("{}, {} driver {}", device.label(), trace::to_string(device.api), device.driver));
      line("Its clock", describe(clock));
    }
    text += "\n";
  }
  const auto list = [&](std::string_view label, const std::vector<trace::Command>& commands,
                        trace::Status status) {
    for (size_t i = 0; i < std::min(commands.size(), kMostInText); ++i) line(label, describe(commands[i]));
    if (counts.count(status) > kMostInText)
      line("", "and " + format_count(counts.count(status) - kMostInText) + " more");
  };
  list("Failed", counts.failures(), trace::Status::failed);
  list("In flight", counts.in_flight(), trace::Status::unfinished);
  for (size_t i = 0; i < std::min(counts.open_calls().size(), kMostInText); ++i) {
    const trace::HostCall& call = counts.open_calls()[i];
    line("Inside", fmt::format("{} on thread {}, since {}", *call.site->call, call.thread,
                               format_duration(call.start)));
  }
  return text + counts.verdict() + "\n";
}

Json as_json(const trace::Command& command) {
  return {{"name", *command.site->name},
          {"source", command.site->source_line()},
          {"kind", trace::to_string(command.site->kind)},
          {"pid", command.site->process->pid},
          {"queue", command.queue().number},
          {"call_start_ns", command.call_start != trace::kNoTime ? Json(command.call_start) : Json()}};
}

Json as_json(const trace::SourceReport& report) {
  const trace::Process& process = *report.process;
  Json devices = Json::array();
  for (const trace::ClockReport& clock : report.clocks) {
    devices.push_back({{"name", clock.device->label()},
                       {"api", trace::to_string(clock.device->api)},
                       {"driver", clock.device->driver},
                       {"compute_units", clock.device->compute_units},
                       {"memory_bytes", clock.device->memory_bytes},
                       {"clock_mhz", clock.device->clock_mhz},
                       {"compute_capability", clock.device->compute_capability},
                       {"clock_error_ns", clock.error < 0 ? Json() : Json(clock.error)},
                       {"clock_drift_ppm", clock.drift * 1e6},
                       {"clock_pieces", clock.pieces}});
  }
  return {{"path", report.path},        {"format", report.format},   {"bytes", report.file_size},
          {"host", process.host},       {"pid", process.pid},        {"rank", or_null(process.rank)},
          {"command", process.command}, {"start_ns", process.start}, {"end_ns", process.end},
          {"ended", report.ended},      {"devices", devices}};
}

Json as_json(const trace::Trace& trace, const Completeness& counts) {
  Json info = counts_as_json(counts);
  for (const char* list : {"in_flight", "failures", "open_calls", "logs"}) info[list] = Json::array();
  for (const trace::Command& command : counts.in_flight()) info["in_flight"].push_back(as_json(command));
  for (const trace::Command& command : counts.failures()) info["failures"].push_back(as_json(command));
  for (const trace::HostCall& call : counts.open_calls()) {
    info["open_calls"].push_back({{"call", *call.site->call},
                                  {"pid", call.site->process->pid},
                                  {"thread", call.thread},
                                  {"source", call.site->source_line()},
                                  {"start_ns", call.start}});
  }
  for (const trace::SourceReport* report : trace.reports()) {
    if (trace.filter().keeps(*report->process)) info["logs"].push_back(as_json(*report));
  }
  info["problems"] = counts.problems();
  return info;
}

int inform(const Options& options) {
  trace::Trace trace = options.inputs.open();
  Completeness counts(trace);
  trace.read({&counts});
  report_problems(trace, counts);
  print(options.format == "json" ? to_text(as_json(trace, counts)) : as_text(trace, counts));
  return options.strict && !counts.is_complete() ? 1 : 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.flag("--strict", options->strict, "Exit with status 1 unless the recording is complete");
  arguments.choice("--format", options->format, {"text", "json"}, "Default: text");
  options->inputs.declare(arguments);
  return [options] { return inform(*options); };
}

}  // namespace

const Subcommand kInfo{"info", "clprof info --strict", "Show what was recorded, and whether it is complete.",
                       declare};

}  // namespace clprof::cli
