#include "report/sections/findings.hpp"

#include <fmt/core.h>

#include <set>

#include "results/shared.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

struct List {
  const char* path;
  const char* items;
};

// Lists are cut from their ends.
constexpr auto kLists = std::to_array<List>({{"/devices", "devices' ledgers"},
                                             {"/advice", "pieces of advice"},
                                             {"/steps/rows", "bars of the step chart"},
                                             {"/steps/kinds", "kinds of step"},
                                             {"/tensor_cores/kernels", "kernels' use of tensor cores"},
                                             {"/tensor_cores/operators", "operators' use of tensor cores"},
                                             {"/collectives", "collectives"},
                                             {"/limits", "limits of the analysis"}});

void make_printable(Json& json, std::set<std::string>& all_texts) {
  if (json.is_string()) {
    json = *all_texts.insert(text(json.get_ref<const std::string&>())).first;
  } else if (json.is_structured()) {
    for (Json& each : json) make_printable(each, all_texts);
  }
}

// The page's headline is of all devices, also when their list is cut.
Json overall(const Json& devices) {
  double wall = 0, steady = 0, all_busy = 0, all_wall = 0;
  bool is_unsure = false;
  for (const Json& device : devices) {
    const double own_wall = device.at("wall_ns");
    wall = std::max(wall, own_wall);
    all_wall += own_wall;
    all_busy += device.at("busy_ns").get<double>();
    for (const Json& phase : device.at("phases")) {
      if (phase.at("phase") == "steady") steady = std::max(steady, phase.at("ns").get<double>());
    }
    double unknown = 0;
    for (const Json& part : device.at("parts"))
      unknown += part.at("cause") == "unknown" ? part.at("ns").get<double>() : 0;
    is_unsure |= unknown > own_wall / 100;
  }
  return {{"devices", devices.size()}, {"wall", wall},          {"steady", steady},
          {"busy", all_busy},          {"available", all_wall}, {"unsure", is_unsure}};
}

void cut_to_fit(Json& findings, size_t bytes, Omissions& omissions) {
  const auto list_at = [&](const List& list) -> Json& { return findings.at(Json::json_pointer(list.path)); };
  std::map<const List*, size_t> sizes_before;
  while (serialized(findings).size() > bytes) {
    const List& largest = *std::ranges::max_element(
        kLists, {}, [&](const List& list) { return serialized(list_at(list)).size(); });
    Json& items = list_at(largest);
    if (items.empty()) break;
    sizes_before.try_emplace(&largest, items.size());
    items.erase(items.begin() + items.size() * 3 / 4, items.end());
  }
  for (const auto& [list, before] : sizes_before) {
    omissions.push_back(fmt::format("The page has the first {} of {} {}. clprof explain has them all.",
                                    format_count(list_at(*list).size()), format_count(before), list->items));
  }
}

}  // namespace

Json findings_for_page(Json explanation, const model::Model& model, size_t bytes, SourceLines& sources,
                       Omissions& omissions) {
  for (Json& kernel : explanation.at("tensor_cores").at("kernels"))
    kernel["short"] = short_name(kernel.at("name"));
  // The call tree shows the loops, with their text only if that is wanted.
  explanation.at("steps").erase("loops");
  explanation.erase("critical_path");
  std::set<std::string> texts;
  make_printable(explanation, texts);
  explanation["overall"] = overall(explanation.at("devices"));
  explanation["tensor_cores"]["kernel_columns"] = results::tensor_table(false).page_columns();
  explanation["tensor_cores"]["operator_columns"] = results::tensor_table(true).page_columns();
  cut_to_fit(explanation, bytes, omissions);
  for (const model::Site& site : model.sites) {
    if (site.users_frame && texts.erase(site.source_line()) != 0) sources.mention(site);
  }
  for (const model::HostStack& stack : model.host_stacks) {
    if (const model::Frame* const frame = stack.users_frame(); frame && texts.erase(frame->source()) != 0)
      sources.mention({.process = stack.process, .users_frame = frame});
  }
  return explanation;
}

}  // namespace clprof::report
