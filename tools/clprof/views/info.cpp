#include "views/info.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::cli {
namespace {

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
  std::string text = fmt::format("{} on queue {} of process {}", symbols::shorten(*command.site->name),
                                 command.queue().number, command.site->process->pid);
  if (command.call_start != model::kNoTime) text += ", launched at " + format_duration(command.call_start);
  if (const std::string source = command.site->source_line(); !source.empty()) text += " from " + source;
  return text;
}

}  // namespace

std::string as_text(const analysis::Inventory& inventory) {
  const analysis::Completeness& counts = inventory.completeness;
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<11}{}\n", label, printable(value));
  };
  for (const model::InputReport* report : inventory.inputs) {
    const model::Process& process = *report->process;
    line("Log", fmt::format("{} ({}, {})", report->path, report->format, format_bytes(report->file_size)));
    if (!process.command.empty()) line("Program", process.command);
    if (!process.host.empty())
      line("Process", fmt::format("{} on {}{}, {} {}", process.pid, process.host,
                                  process.rank ? fmt::format(", rank {}", *process.rank) : "",
                                  report->ended ? "ended after" : "last seen after",
                                  format_duration(process.end - process.start)));
    for (const model::ClockReport& clock : report->clocks) {
      const model::Device& device = *clock.device;
      line("Device",
           fmt::format("{}, {} driver {}", device.label(), model::to_string(device.api), device.driver));
      line("Its clock", describe(clock));
    }
    text += "\n";
  }
  const auto list = [&](std::string_view label, const std::vector<model::Command>& commands,
                        model::Status status) {
    for (size_t i = 0; i < std::min(commands.size(), kMostInText); ++i) line(label, describe(commands[i]));
    if (counts.count(status) > kMostInText)
      line("", "and " + format_count(counts.count(status) - kMostInText) + " more");
  };
  list("Failed", counts.failures(), model::Status::failed);
  list("In flight", counts.in_flight(), model::Status::unfinished);
  for (size_t i = 0; i < std::min(counts.open_calls().size(), kMostInText); ++i) {
    const model::HostCall& call = counts.open_calls()[i];
    line("Inside", fmt::format("{} on thread {}, since {}", *call.site->call, call.thread,
                               format_duration(call.start)));
  }
  return text + counts.verdict() + "\n";
}

}  // namespace clprof::cli
