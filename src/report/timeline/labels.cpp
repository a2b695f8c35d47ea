#include "report/timeline/labels.hpp"

#include <fmt/core.h>

#include <map>

#include "support/units.hpp"

namespace clprof::report {
namespace {

using model::Site;

// The model holds each text once, so addresses tell texts apart.
auto wording_of(const Site& site) {
  const model::Frame* const frame = site.users_frame;
  return std::tuple(site.kind, site.blocking, site.name, site.call, site.operators, site.module,
                    frame ? frame->file : nullptr, frame ? frame->line : 0);
}

Json label_as_json(const Site& site, SourceLines& sources) {
  Json json = {{"kind", model::to_string(site.kind)},
               {"name", text(site.brief_name())},
               {"call", short_name(*site.call)},
               {"source", sources.mention(site)}};
  if (site.operators) json["operator"] = text(*site.operators);
  if (site.module) json["module"] = text(site.module->name());
  if (site.blocking) json["blocking"] = true;
  return json;
}

}  // namespace

Json Labels::choose(size_t bytes, SourceLines& sources, Omissions& omissions) {
  std::vector<std::pair<const Site*, Entry*>> heaviest_first;
  heaviest_first.reserve(sites_.size());
  for (auto& [site, entry] : sites_) heaviest_first.emplace_back(site, &entry);
  std::ranges::sort(heaviest_first, {},
                    [](const auto& each) { return std::pair(-each.second->weight, each.first->index); });

  BoundedList labels(bytes);
  std::map<decltype(wording_of(Site())), int64_t> known;
  std::vector<std::pair<const Site*, Entry*>> unnamed;
  for (const auto& [site, entry] : heaviest_first) {
    if (const auto same = known.find(wording_of(*site)); same != known.end()) {
      entry->label = same->second;
    } else if (!labels.is_full() && labels.add(label_as_json(*site, sources))) {
      entry->label = known[wording_of(*site)] = static_cast<int64_t>(labels.size()) - 1;
    } else {
      unnamed.emplace_back(site, entry);
    }
  }

  Json all = labels.take();
  std::map<std::string_view, int64_t> by_kind;
  for (const auto& [site, entry] : unnamed) {
    const auto [label, is_new] = by_kind.try_emplace(model::to_string(site->kind), all.size());
    if (is_new) all.push_back({{"kind", label->first}, {"name", "(name left out)"}, {"source", ""}});
    entry->label = label->second;
  }
  if (!unnamed.empty()) {
    omissions.push_back(
        fmt::format("The timeline leaves out the names and lines of the {} with the least time.",
                    counted(unnamed.size(), "call site")));
  }
  return all;
}

}  // namespace clprof::report
