#include "analysis/advice/rule.hpp"

#include <numeric>
#include <unordered_set>

namespace clprof::analysis {

std::string Sum::at() const {
  const std::string where = place ? place->at() : "";
  return has_other_places && !where.empty() ? ", most" + where : where;
}

std::string Sum::who() const {
  return processes > 1 ? fmt::format("Together, the {} processes", format_count(processes)) : "The program";
}

std::string Sum::on_missing_ranks() const {
  const uint32_t world = main->process->world_size;
  if (world <= processes) return "";
  return fmt::format(
      " The input has only {} of the {} ranks, so some of that may be a wait for one of the others.",
      processes, world);
}

Time Evidence::on_path(const Group& group) const {
  Time time = 0;
  for (const uint32_t number : group) time = saturating_add(time, std::max<Time>(path.time[number], 0));
  return time;
}

void Evidence::rank(std::vector<Group>& groups) const {
  std::vector<std::pair<Time, Group>> ranked;
  ranked.reserve(groups.size());
  for (Group& group : groups) ranked.emplace_back(on_path(group), std::move(group));
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<Time, Group>::first);
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = std::move(ranked[i].second);
}

// A sum is named after the line with the most time, and on that line after the largest label.
Sum Evidence::sum(const Group& group) const {
  using Weight = std::pair<Time, Time>;
  struct Line {
    Weight all, most{-1, -1};
    const Label* main = nullptr;
  };
  Sum sum{.on_path = on_path(group)};
  std::map<size_t, Line> lines;
  std::unordered_set<const model::Process*> processes;
  for (const uint32_t number : group) {
    const Label& label = labels[number];
    processes.insert(label.process);
    sum.count += label.count;
    sum.time = saturating_add(sum.time, label.time);
    sum.bytes += label.bytes;
    sum.count_on_path += path.count[number];
    if (label.seen) sum.seen.add(*label.seen);
    Line& line = lines[label.site ? places.of(label.site)->index : 0];
    const Weight weight{std::max<Time>(path.time[number], 0), std::max<Time>(label.time, 0)};
    line.all = {saturating_add(line.all.first, weight.first), saturating_add(line.all.second, weight.second)};
    if (weight > line.most) std::tie(line.most, line.main) = std::pair(weight, &label);
  }
  if (lines.empty()) return sum;
  sum.processes = processes.size();
  sum.main =
      std::ranges::max_element(lines, {}, [](const auto& each) { return each.second.all; })->second.main;
  sum.place = places.of(sum.main->site);
  sum.has_other_places = lines.size() > 1;
  return sum;
}

Edit Evidence::scaled(Group group, double scale) const {
  std::ranges::sort(group);
  Edit edit;
  for (const uint32_t number : group) edit.changes.push_back({number, scale});
  return edit;
}

Edit Evidence::without_calls(const Group& group) const {
  std::unordered_set<const model::Site*> sites;
  for (const uint32_t number : group) sites.insert(labels[number].site);
  return Edit::of(labels, [&](const Label& label) {
    return scale_without_calls(label, [&](const model::Site& site) { return sites.contains(&site); });
  });
}

}  // namespace clprof::analysis
