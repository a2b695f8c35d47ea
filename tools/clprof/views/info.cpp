#include "views/info.hpp"

#include <fmt/format.h>

#include "support/text.hpp"
#include "support/units.hpp"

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
  std::string text = fmt::format("{} on queue {} of process {}", command.site->brief_name(),
                                 command.queue().number, command.site->process->pid);
  if (command.call_start != model::kNoTime) text += ", launched at " + format_duration(command.call_start);
  if (const std::string source = command.site->source_line(); !source.empty()) text += " from " + source;
  return text;
}

std::string describe(const model::HostSample& sample) {
  const model::Process& process = *sample.stack->process;
  const std::string place = analysis::place_of(*sample.stack);
  return fmt::format(
      "{} of {} was {}{}{}", sample.thread,
      process.rank ? fmt::format("rank {}", *process.rank) : fmt::format("process {}", process.pid),
      model::in_words(sample.state), place.empty() ? "" : " ", place);
}

// It goes before the length of the process's life.
std::string ending_of(const model::InputReport& report) {
  if (const std::string failure = analysis::failure_of(report); !failure.empty()) return failure + " after";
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

std::string describe(const analysis::StuckCollective& stuck) {
  const std::string source = stuck.site->source_line();
  return fmt::format("{} never left {}{}, collective {} of {}", list_of_ranks(stuck.inside),
                     stuck.site->brief_name(), source.empty() ? "" : " at " + source,
                     format_count(stuck.number),
                     stuck.ranks != 0 ? "a group of " + counted(stuck.ranks, "rank") : "its communicator");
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
    text += "\n";
  }
  const auto list = [&](std::string_view label, const auto& items, size_t count, auto&& words) {
    for (size_t i = 0; i < std::min(items.size(), kMostInText); ++i) line(label, words(items[i]));
    if (count > kMostInText) line("", "and " + format_count(count - kMostInText) + " more");
  };
  const auto described = [](const auto& item) { return describe(item); };
  list("Failed", counts.failed_builds(), counts.build_failures(), [](const model::HostCall& build) {
    const std::string source = build.site->source_line();
    return fmt::format("{} of process {} with {}, called at {}{}", *build.site->call,
                       build.site->process->pid, analysis::build_error_name(build),
                       format_duration(build.start), source.empty() ? "" : " from " + source);
  });
  list("Failed", counts.failures(), counts.count(model::Status::failed), described);
  list("In flight", counts.in_flight(), counts.count(model::Status::unfinished), described);
  list("Inside", counts.open_calls(), counts.open_calls().size(), [](const model::HostCall& call) {
    return fmt::format("{} on thread {}, since {}", *call.site->call, call.thread,
                       format_duration(call.start));
  });
  list("Thread", inventory.threads, inventory.threads.size(), described);
  for (const analysis::StuckCollective& stuck :
       std::span(inventory.stuck).first(std::min(inventory.stuck.size(), kMostInText))) {
    line("Stuck", describe(stuck));
    list("", stuck.absent, stuck.absent.size(), [](const auto& absent) {
      return fmt::format("rank {} never came: it {}", absent.rank, absent.text);
    });
  }
  return text + counts.verdict() + "\n";
}

}  // namespace clprof::cli
