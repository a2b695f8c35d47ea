#include "analysis/summary/groups.hpp"

#include <algorithm>

#include "analysis/families/rates.hpp"

namespace clprof::analysis {
namespace {

using model::Command;
using model::Kind;
using model::Site;

// Below this, a group's values take less room than its buckets would.
constexpr size_t kSmallGroup = 1024;
void set_quantiles(SummaryRow& row, Distribution& durations) {
  row.median = std::clamp(durations.median(), row.min, row.max);
  row.p99 = std::clamp(durations.percentile(99), row.min, row.max);
  row.quantiles_are_exact = durations.is_exact();
}

}  // namespace

std::optional<double> SummaryRow::bandwidth() const {
  if (copied_bytes == 0 || copy_time == 0) return std::nullopt;
  return static_cast<double>(copied_bytes) * 1e9 / static_cast<double>(copy_time);
}

std::optional<double> SummaryRow::flops_per_second() const {
  if (flops == 0 || total == 0) return std::nullopt;
  return flops * 1e9 / static_cast<double>(total);
}

SummaryRow sum_of(std::span<const SummaryRow> rows) {
  SummaryRow sum;
  for (const SummaryRow& row : rows) {
    sum.calls += row.calls;
    sum.timed += row.timed;
    sum.total = saturating_add(sum.total, row.total);
    sum.below = saturating_add(sum.below, row.below);
    sum.above = saturating_add(sum.above, row.above);
    sum.percent += row.percent;
    if (row.critical) sum.critical = saturating_add(sum.critical.value_or(0), *row.critical);
  }
  return sum;
}

GroupTotals::Slot GroupTotals::slot_for(const Command& command) {
  const Site& site = *command.site;
  const std::string key = grouping_.key(model_, command);
  const auto [entry, is_new] = groups_.try_emplace(key);
  SummaryRow& row = entry->second.row;
  if (is_new)
    row = {.name = key, .brief_name = key == *site.name ? site.brief_name() : "", .kind = site.kind};
  if (row.kind != site.kind) row.kind.reset();
  row.has_passes |= grouping_.shows_passes && (site.module || site.backward) && key != kNoModule;
  Line& line =
      entry->second.lines[site.source_line()].try_emplace(site.library_line(), Line{&site}).first->second;
  Stratum* const stratum = site.sampled ? &entry->second.strata[site.family->index] : nullptr;
  if (stratum) stratum->line = &line;
  Slot slot{&entry->second, &line, stratum, command.ranges};
  if (grouping_.shows_flops) prepare_rates(site, slot);
  if (grouping_.shows_tensor_cores) prepare_tensor_use(site, slot);
  return slot;
}

void GroupTotals::prepare_rates(const Site& site, Slot& slot) {
  slot.bytes = elementwise_bytes(site);
  Group& group = *slot.group;
  if (slot.bytes != 0 || site.flops != 0) group.devices.insert(site.queue->device->name);
  if (slot.bytes != 0) group.row.peak_rate = peak_bytes_per_second(*site.queue->device);
  if (multiplies_matrices(family_of(site)))
    group.peak_flops = std::max(group.peak_flops, peak_flops_per_second(site));
}

void GroupTotals::prepare_tensor_use(const Site& site, Slot& slot) {
  if (!TensorCores::can_judge(site) || !multiplies_matrices(family_of(site))) return;
  SummaryRow& row = slot.group->row;
  Time& certain = row.on_tensor_cores.emplace(row.on_tensor_cores.value_or(0));
  const model::TensorUse use = tensor_cores_.verdict(site).use;
  if (use != model::TensorUse::no)
    slot.by_tensor_use = use == model::TensorUse::yes ? &certain : &row.maybe_on_tensor_cores;
}

// Products are compared with products, and elementwise operators with their like. A row that ran on different
// kinds of device has no one standard.
void GroupTotals::compare_rates() {
  std::map<std::pair<std::string_view, bool>, double> best;
  const auto best_for = [&](const Group& group) -> double& {
    return best[{*group.devices.begin(), group.row.flops != 0}];
  };
  for (auto& [key, group] : groups_) {
    // An operator may clear a few bytes first, and that is not its bandwidth.
    if (group.row.copy_time < group.row.total / 2) group.row.copied_bytes = 0;
    if (group.devices.size() == 1) best_for(group) = std::max(best_for(group), group.row.rate().value_or(0));
  }
  for (auto& [key, group] : groups_) {
    SummaryRow& row = group.row;
    if (row.flops != 0) row.peak_rate = group.peak_flops;
    if (group.devices.size() == 1) {
      row.best_rate = best_for(group);
    } else {
      row.peak_rate = 0;
    }
  }
}

inline void GroupTotals::add_time(const Slot& slot, const Site& site, Time time, bool copies) const {
  SummaryRow& row = slot.group->row;
  row.total = saturating_add(row.total, time);
  if (site.backward && grouping_.shows_passes) row.backward = saturating_add(row.backward, time);
  if (copies || slot.bytes != 0) row.copy_time = saturating_add(row.copy_time, time);
  if (slot.by_tensor_use) *slot.by_tensor_use = saturating_add(*slot.by_tensor_use, time);
  slot.line->total = saturating_add(slot.line->total, time);
}

void GroupTotals::command(const model::Command& command) {
  const Site& site = *command.site;
  const bool is_timed = command.status == model::Status::ok;
  if (!is_timed && !lost_the_draw(command)) return;
  Slot& slot = slot_of_site_.get(site);
  if (!slot.group || (grouping_.uses_ranges && slot.ranges != command.ranges)) slot = slot_for(command);
  Group& group = *slot.group;
  SummaryRow& row = group.row;
  ++row.calls;
  if (site.flops != 0 && grouping_.shows_flops) row.flops += static_cast<double>(site.flops);
  const bool copies = command.shape.bytes != 0 && (model::is_copy(site.kind) || site.kind == Kind::fill);
  if (command.shape.bytes != 0) row.bytes = row.bytes.value_or(0) + command.shape.bytes;
  if (copies) row.copied_bytes += command.shape.bytes;
  untimed_.command(command);
  if (slot.stratum) {
    slot.stratum->draws.add(command);
    slot.stratum->copies |= copies;
  }
  if (!is_timed) return;

  ++row.timed;
  row.copied_bytes += slot.bytes;
  add_time(slot, site, command.duration, copies);
  row.min = std::min(row.min, command.duration);
  row.max = std::max(row.max, command.duration);
  Distribution& durations = slot.stratum ? group.drawn : group.durations;
  durations.add(command.duration);
  if (durations.is_exact() && ++kept_values_ > next_check_) bound_memory();
}

void GroupTotals::overwritten(const model::Overwritten& totals) {
  const Site& site = *totals.site;
  const uint64_t timed = totals.count(model::Status::ok), calls = timed + totals.left_out();
  if (calls == 0) return;
  const Slot slot = slot_for({.site = &site, .ranges = &unknown_ranges_});
  SummaryRow& row = slot.group->row;
  row.calls += calls;
  slot.group->overwritten_calls += calls;
  if (grouping_.shows_flops) row.flops += static_cast<double>(site.flops) * static_cast<double>(calls);
  const bool copies = totals.bytes != 0 && (model::is_copy(site.kind) || site.kind == Kind::fill);
  if (totals.bytes != 0) row.bytes = row.bytes.value_or(0) + totals.bytes;
  if (copies) row.copied_bytes += totals.bytes;
  untimed_.overwritten(totals);
  if (slot.stratum) {
    slot.stratum->draws.add(totals);
    slot.stratum->copies |= copies;
  }
  if (timed == 0) return;

  row.timed += timed;
  row.copied_bytes += slot.bytes * timed;
  row.overwritten += timed;
  add_time(slot, site, totals.time, copies);
  row.min = std::min(row.min, totals.least);
  row.max = std::max(row.max, totals.most);
}

void GroupTotals::bound_memory() {
  kept_values_ = 0;
  for (auto& [key, group] : groups_) {
    for (Distribution* durations : {&group.durations, &group.drawn}) {
      if (durations->kept_values() > kSmallGroup) durations->keep_only_counts();
      kept_values_ += durations->kept_values();
    }
  }
  next_check_ = kept_values_ + exact_limit_;
}

SummaryRow GroupTotals::row_of(Group& group) {
  SummaryRow row = group.row;
  Estimate all;
  std::vector<const Site*> families;
  std::map<const Line*, Time> added;
  for (const auto& [family, stratum] : group.strata) {
    const Estimate part = untimed_.estimate(model_.sites[family], stratum.draws);
    all += part;
    families.push_back(&model_.sites[family]);
    added[stratum.line] = saturating_add(added[stratum.line], part.time());
    if (model_.sites[family].backward && grouping_.shows_passes)
      row.backward = saturating_add(row.backward, part.time());
    if (stratum.copies) row.copy_time = saturating_add(row.copy_time, part.time());
  }
  if (all.commands != 0) untimed_.narrow(all, families);
  row.total = saturating_add(row.total, all.time());
  row.below = all.below();
  row.above = all.above();

  row.lines = group.lines.size();
  const auto time_of = [&](const auto& line) {
    return saturating_add(line.second.total, added[&line.second]);
  };
  const auto& library_lines = std::ranges::max_element(group.lines, {}, [&](const auto& line) {
                                Time total = 0;
                                for (const auto& inner : line.second)
                                  total = saturating_add(total, time_of(inner));
                                return total;
                              })->second;
  row.main_site = std::ranges::max_element(library_lines, {}, time_of)->second.site;

  if (grouping_.shows_class && row.main_site->module) row.class_name = *row.main_site->module->class_name;
  if (row.timed == row.overwritten) {
    if (row.timed == 0) row.min = 0;
  } else if (group.drawn.count() == 0) {
    set_quantiles(row, group.durations);
  } else {
    const auto sampled = static_cast<double>(row.calls - group.overwritten_calls - group.durations.count());
    Distribution weighted = group.drawn;
    weighted.add_thinned(group.durations, sampled / static_cast<double>(group.drawn.count()));
    set_quantiles(row, weighted);
  }
  return row;
}

std::vector<SummaryRow> GroupTotals::rows() {
  if (grouping_.shows_flops) compare_rates();
  std::vector<SummaryRow> rows;
  double total = 0;
  for (auto& [key, group] : groups_) total += static_cast<double>(rows.emplace_back(row_of(group)).total);
  for (SummaryRow& row : rows) row.percent = total > 0 ? 100 * static_cast<double>(row.total) / total : 0;
  std::ranges::stable_sort(rows, std::greater(), &SummaryRow::total);
  return rows;
}

}  // namespace clprof::analysis
