#include "analysis/tensor_cores/tensor_cores.hpp"

#include <algorithm>

#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using enum model::TensorUse;

// Gathers kernels into a row, which takes the rule of the heaviest among those that decide its verdict.
class RowBuilder {
 public:
  void add(const model::TensorVerdict& verdict, Time time) {
    Time& sum = row_.time[static_cast<size_t>(verdict.use)];
    sum = saturating_add(sum, time);
    const auto weight = std::pair(verdict.use == yes ? 2 : verdict.use == unknown ? 1 : 0, time);
    if (weight <= heaviest_) return;
    heaviest_ = weight;
    row_.use = verdict.use;
    row_.rule = verdict.rule;
  }
  TensorRow named(std::string name) const {
    TensorRow row = row_;
    row.name = std::move(name);
    return row;
  }

 private:
  TensorRow row_;
  std::pair<int, Time> heaviest_{-1, 0};
};

std::vector<TensorRow> largest_first(const std::map<std::string_view, RowBuilder>& builders) {
  std::vector<TensorRow> rows;
  rows.reserve(builders.size());
  for (const auto& [name, builder] : builders) rows.push_back(builder.named(std::string(name)));
  std::ranges::stable_sort(rows, std::greater(), &TensorRow::total);
  return rows;
}

}  // namespace

Time TensorRow::total() const { return saturating_add(saturating_add(time[0], time[1]), time[2]); }

void TensorCores::command(const model::Command& command) {
  const model::Site& site = *command.site;
  if (!can_judge(site) || site.communicates || command.status != model::Status::ok) return;
  std::optional<Time>& time = time_of_site_.get(site);
  time = saturating_add(time.value_or(0), command.duration);
}

const model::TensorVerdict& TensorCores::verdict(const model::Site& site) {
  return *verdict_of_site_.get(site, [&] {
    const uint32_t capability = site.queue->device->compute_capability;
    const auto [entry, is_new] = verdicts_.try_emplace({site.name, capability});
    if (is_new) entry->second = model::judge_tensor_use(*site.name, capability);
    return &entry->second;
  });
}

TensorReport TensorCores::report(const model::Model& model) {
  RowBuilder all;
  std::map<std::string_view, RowBuilder> kernels, operators;
  for (const model::Site& site : model.sites) {
    const std::optional<Time> time = time_of_site_.get(site);
    if (!time) continue;
    all.add(verdict(site), *time);
    kernels[*site.name].add(verdict(site), *time);
    if (site.operators) operators[*site.operators].add(verdict(site), *time);
  }
  return {all.named(""), largest_first(kernels), largest_first(operators)};
}

}  // namespace clprof::analysis
