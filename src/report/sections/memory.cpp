#include "report/sections/memory.hpp"

#include <fmt/core.h>

#include <span>

#include "analysis/memory/words.hpp"
#include "results/shared.hpp"
#include "support/units.hpp"

namespace clprof::report {
namespace {

using analysis::MemoryPoint;
using analysis::MemoryPool;

// Those that ever held the most.
std::vector<size_t> stacked_holders(const MemoryPool& pool) {
  constexpr size_t kMostStacked = 6;
  std::map<size_t, int64_t> most;
  for (const MemoryPoint& point : pool.curve) {
    for (const auto& [holder, bytes] : point.largest) most[holder] = std::max(most[holder], bytes);
  }
  std::vector<size_t> chosen;
  chosen.reserve(most.size());
  for (const auto& [holder, bytes] : most) chosen.push_back(holder);
  std::ranges::stable_sort(chosen, std::greater(), [&](size_t holder) { return most[holder]; });
  chosen.resize(std::min(chosen.size(), kMostStacked));
  // What was allocated first tends to stay, so it makes the steadier base.
  std::ranges::sort(chosen);
  return chosen;
}

// Each point is its time, its total, and what each stacked holder had. Of each `group` points, the highest
// and the last are kept.
Json points_as_json(const MemoryPool& pool, const std::vector<size_t>& stacked, size_t group) {
  Json points = Json::array();
  const auto add = [&](const MemoryPoint& point) {
    Json& values = points.emplace_back(Json{point.time, point.bytes});
    for (const size_t holder : stacked) {
      const auto found = std::ranges::find(point.largest, holder, &std::pair<size_t, int64_t>::first);
      values.push_back(found != point.largest.end() ? found->second : 0);
    }
  };
  for (size_t first = 0; first < pool.curve.size(); first += group) {
    const auto some = std::span(pool.curve).subspan(first, std::min(group, pool.curve.size() - first));
    const MemoryPoint& highest = *std::ranges::max_element(some, {}, &MemoryPoint::bytes);
    add(highest);
    if (&highest != &some.back()) add(some.back());
  }
  return points;
}

Json memory_of_device(const analysis::MemoryUse& use, const analysis::DeviceUseOfMemory& device, size_t bytes,
                      SourceLines& sources) {
  constexpr size_t kBytesPerPoint = 100;
  const MemoryPool& pool = device.own;
  const auto table = results::holders_table(use, device, pool);
  const auto holder_as_json = [&](const analysis::MemoryRow& row) {
    return results::merged(page_row(table, row), {{"title", analysis::label_of(row, use.by)},
                                                  {"source", row.site ? sources.mention(*row.site) : ""}});
  };
  const std::vector<size_t> stacked = stacked_holders(pool);
  Json series = Json::array();
  for (const size_t holder : stacked) series.push_back(holder_as_json(pool.holders[holder]));
  BoundedList rows(bytes / 4);
  for (size_t i = 0; i < pool.rows.size() && !rows.is_full(); ++i) rows.add(holder_as_json(pool.rows[i]));
  const size_t most_points = std::max<size_t>(bytes / 4 / kBytesPerPoint, 1);
  const auto group_of = [&](const MemoryPool& each) {
    return each.curve.size() <= most_points ? 1 : 2 * (each.curve.size() / most_points + 1);
  };
  return {{"name", text(use.model->title_of(*device.totals.device))},
          {"level", to_string(pool.level)},
          {"peak_bytes", device.totals.at(pool.level).peak},
          {"peak", device.totals.describe(&analysis::DeviceMemory::Amount::peak)},
          {"capacity_bytes", device.totals.device->memory_bytes},
          {"at_ns", pool.time},
          {"held_bytes", pool.held},
          {"rows_left_out", pool.rows.size() - rows.size()},
          {"columns", table.page_columns()},
          {"rows", rows.take()},
          {"series", series},
          {"points", points_as_json(pool, stacked, group_of(pool))},
          {"reserved", points_as_json(device.reserved, {}, group_of(device.reserved))}};
}

}  // namespace

Json memory_as_json(const analysis::MemoryUse& use, const Shifts& shifts, size_t bytes, SourceLines& sources,
                    Omissions& omissions) {
  constexpr size_t kMostDevices = 8;
  const size_t count = std::min(use.devices.size(), kMostDevices);
  BoundedList devices(bytes);
  for (size_t i = 0; i < count; ++i) {
    Json device = memory_of_device(use, use.devices[i], bytes / count, sources);
    const auto queue =
        std::ranges::find(use.model->queues, use.devices[i].totals.device, &model::Queue::device);
    device["shift_ns"] = queue != use.model->queues.end() ? shifts.of(*queue->process) : 0;
    devices.add(std::move(device));
  }
  if (devices.size() < use.devices.size())
    omissions.push_back(fmt::format("The page has the memory of {} of {}. clprof memory has them all.",
                                    devices.size(), counted(use.devices.size(), "device")));
  return {{"headline", text(use.headline)}, {"at", to_string(use.moment)}, {"devices", devices.take()}};
}

}  // namespace clprof::report
