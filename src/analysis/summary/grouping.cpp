#include "analysis/summary/grouping.hpp"

#include <fmt/core.h>

#include "model/families.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

using model::Command;
using model::Model;

std::string process_title(const Model& model, const model::Process& process) {
  if (process.rank) return fmt::format("rank {}", *process.rank);
  return fmt::format("pid {}{}", process.pid, model.has_several_hosts() ? " on " + process.host : "");
}

std::string queue_title(const Model& model, const Command& command) {
  const model::Queue& queue = command.queue();
  std::string title = queue.numbered();
  if (!queue.name.empty()) title += " (" + queue.name + ")";
  return model.processes.size() == 1 ? title : title + " of " + process_title(model, *queue.process);
}

std::string line_title(const Model&, const Command& command) {
  const model::Frame* const frame = symbols::frame_in_tables(*command.site);
  return !frame ? "(no line)" : frame->line == 0 ? "(no line) " + *frame->function : frame->source();
}

std::string function_title(const Model&, const Command& command) {
  const model::Frame* const frame = symbols::frame_in_tables(*command.site);
  if (!frame) return "(no function)";
  return frame->line == 0 ? *frame->function
                          : fmt::format("{} ({}:{})", *frame->function, *frame->file, frame->first_line);
}

std::string module_title(const Model&, const Command& command) {
  return command.site->module ? command.site->module->name() : std::string(kNoModule);
}

std::string layer_title(const Model&, const Command& command) {
  return command.site->module ? command.site->module->layer_name() : std::string(kNoModule);
}

std::string family_title(const Model&, const Command& command) {
  return std::string(to_string(family_of(*command.site)));
}

std::string operator_title(const Model&, const Command& command) {
  return command.site->operators ? *command.site->operators : "(no operator)";
}

std::string shapes_title(const Model& model, const Command& command) {
  return operator_title(model, command) + (command.site->shapes ? " " + *command.site->shapes : "");
}

constexpr auto kGroupings = std::to_array<Grouping>({
    {"name", [](const Model&, const Command& command) { return *command.site->name; }},
    {.name = "line", .key = line_title, .shows_passes = true},
    {.name = "function", .key = function_title, .shows_passes = true},
    {.name = "module", .key = module_title, .shows_passes = true, .shows_class = true},
    {"operator", operator_title},
    {.name = "shapes", .key = shapes_title, .shows_flops = true},
    {"range",
     [](const Model&, const Command& command) { return command.ranges ? *command.ranges : "(no range)"; },
     true},
    {"queue", queue_title},
    {"device", [](const Model& model, const Command& command) { return model.title_of(command.device()); }},
    {"call",
     [](const Model&, const Command& command) {
       return command.site->call->empty() ? "(no call)" : *command.site->call;
     }},
    {"rank",
     [](const Model& model, const Command& command) { return process_title(model, *command.site->process); }},
    {.name = "family", .key = family_title, .shows_tensor_cores = true},
    {.name = "layer", .key = layer_title, .shows_passes = true, .shows_class = true},
});

}  // namespace

std::span<const Grouping> groupings() { return kGroupings; }

const Grouping& grouping_by(std::string_view name) {
  return *std::ranges::find(kGroupings, name, &Grouping::name);
}

}  // namespace clprof::analysis
