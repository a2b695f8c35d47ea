#include "analysis/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace clprof::analysis {
namespace {

using trace::Kind;
using trace::Model;
using trace::Site;

// Below this, a group's values take less room than its buckets would.
constexpr size_t kSmallGroup = 1024;

std::string process_title(const Model& model, const trace::Process& process) {
  if (process.rank) return fmt::format("rank {}", *process.rank);
  return fmt::format("pid {}{}", process.pid, model.has_several_hosts() ? " on " + process.host : "");
}

constexpr auto kGroupings = std::to_array<Grouping>({
    {"name", [](const Model&, const Site& site) { return *site.name; }},
    {"queue",
     [](const Model& model, const Site& site) {
       const std::string queue = fmt::format("queue {}", site.queue->number);
       return model.processes.size() == 1 ? queue : queue + " of " + process_title(model, *site.process);
     }},
    {"device", [](const Model& model, const Site& site) { return device_title(model, *site.queue->device); }},
    {"call", [](const Model&, const Site& site) { return *site.call; }},
    {"rank", [](const Model& model, const Site& site) { return process_title(model, *site.process); }},
});

}  // namespace

std::span<const Grouping> groupings() { return kGroupings; }

std::string device_title(const Model& model, const trace::Device& device) {
  return model.has_several_hosts() ? device.host + ": " + device.label() : device.label();
}

std::optional<double> SummaryRow::bandwidth() const {
  if (copied_bytes == 0 || copy_time == 0) return std::nullopt;
  return static_cast<double>(copied_bytes) * 1e9 / static_cast<double>(copy_time);
}

Summary::Group& Summary::group_for(const Site& site) {
  const std::string key = grouping_.key(model_, site);
  const auto [entry, is_new] = groups_.try_emplace(key);
  SummaryRow& row = entry->second.row;
  if (is_new) row = {.name = key, .kind = site.kind};
  if (row.kind != site.kind) row.kind.reset();
  return entry->second;
}

void Summary::command(const trace::Command& command) {
  if (command.status != trace::Status::ok) return;
  const Site& site = *command.site;
  auto& [row, durations] = *group_of_site_.get(site, [&] { return &group_for(site); });
  ++row.calls;
  row.total = saturating_add(row.total, command.duration);
  row.min = std::min(row.min, command.duration);
  row.max = std::max(row.max, command.duration);
  if (command.shape.bytes != 0) {
    row.bytes = row.bytes.value_or(0) + command.shape.bytes;
    if (trace::is_copy(site.kind) || site.kind == Kind::fill) {
      row.copied_bytes += command.shape.bytes;
      row.copy_time = saturating_add(row.copy_time, command.duration);
    }
  }
  durations.add(command.duration);
  if (durations.is_exact() && ++kept_values_ > next_check_) bound_memory();
}

void Summary::bound_memory() {
  kept_values_ = 0;
  for (auto& [key, group] : groups_) {
    if (group.durations.kept_values() > kSmallGroup) group.durations.keep_only_counts();
    kept_values_ += group.durations.kept_values();
  }
  next_check_ = kept_values_ + exact_limit_;
}

std::vector<SummaryRow> Summary::rows() {
  double total = 0;
  for (const auto& [key, group] : groups_) total += static_cast<double>(group.row.total);
  std::vector<SummaryRow> rows;
  for (auto& [key, group] : groups_) {
    SummaryRow& row = rows.emplace_back(group.row);
    row.percent = total > 0 ? 100 * static_cast<double>(row.total) / total : 0;
    row.median = std::clamp(group.durations.median(), row.min, row.max);
    row.p99 = std::clamp(group.durations.percentile(99), row.min, row.max);
    row.quantiles_are_exact = group.durations.is_exact();
  }
  std::ranges::stable_sort(rows, std::greater(), &SummaryRow::total);
  return rows;
}

}  // namespace clprof::analysis
