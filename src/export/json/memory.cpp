#include "analysis/memory/memory_use.hpp"
#include "export/json/values.hpp"
#include "support/units.hpp"

namespace clprof::exports {
namespace {

using namespace analysis;

Json rows_as_json(const MemoryUse& use, MemoryPool DeviceUseOfMemory::*pool) {
  Json rows = Json::array();
  for (const DeviceUseOfMemory& device : use.devices) {
    for (const MemoryRow& row : (device.*pool).rows) {
      rows.push_back({{"name", row.name},
                      {"bytes", row.held.bytes},
                      {"count", or_null(row.site, row.held.count)},
                      {"percent", percent_of(row.held.bytes, (device.*pool).held)},
                      {"device", use.model->title_of(*device.totals.device)}});
    }
  }
  std::ranges::stable_sort(rows.get_ref<Json::array_t&>(), std::greater(),
                           [](const Json& row) { return row["bytes"].get<int64_t>(); });
  return rows;
}

Json failure_as_json(const MemoryUse& use, const MemoryChange& failure) {
  return {{"source", failure.site->source_line()},
          {"bytes", or_null(failure.bytes != 0, failure.bytes)},
          {"error", failure.error},
          {"error_name", model::memory_error_name(failure.site->api, failure.error)},
          {"at_ns", failure.time},
          {"device", use.model->title_of(*failure.device)},
          {"level", to_string(failure.level)},
          {"count", use.failures}};
}

}  // namespace

Json peaks_as_json(const model::Model& model, const DeviceMemory& memory) {
  const auto peak_of = [&](MemoryLevel level) {
    return or_null(memory.at(level).is_used, memory.at(level).peak);
  };
  const DeviceMemory::Amount& own = memory.at(memory.main_level());
  const auto capacity = static_cast<int64_t>(memory.device->memory_bytes);
  return {{"name", model.title_of(*memory.device)},
          {"level", to_string(memory.main_level())},
          {"peak_bytes", own.peak},
          {"peak_at_most_bytes", own.peak_at_most.value_or(own.peak)},
          {"peak_ns", own.peak_time},
          {"capacity_bytes", or_null(capacity > 0, capacity)},
          {"peak_percent", or_null(capacity > 0, percent_of(own.peak, capacity))},
          {"reserved_bytes", peak_of(MemoryLevel::reserved)},
          {"driver_peak_bytes", peak_of(MemoryLevel::driver)},
          {"host_peak_bytes", peak_of(MemoryLevel::host)}};
}

std::string to_json(const MemoryAnswer& answer) {
  const MemoryUse& use = answer.use;
  const auto device_as_json = [&](const DeviceUseOfMemory& device) {
    const DeviceMemory::Amount& reserved = device.totals.at(MemoryLevel::reserved);
    Json json = peaks_as_json(*use.model, device.totals);
    json.update({{"at_ns", device.own.time},
                 {"held_bytes", device.own.held},
                 {"held_reserved_bytes", or_null(reserved.is_used, reserved.now)},
                 {"curve", each_as_json(device.own.curve, [](const MemoryPoint& point) {
                    return Json{point.time, point.bytes};
                  })}});
    return json;
  };
  Json json = {{"headline", use.headline},
               {"at", to_string(use.moment)},
               {"by", use.by},
               {"devices", each_as_json(use.devices, device_as_json)},
               {"rows", rows_as_json(use, &DeviceUseOfMemory::own)},
               {"host_rows", rows_as_json(use, &DeviceUseOfMemory::host)},
               {"failure", use.failure ? failure_as_json(use, *use.failure) : Json()},
               {"limits", use.limits}};
  json.update(counts_as_json(answer.completeness));
  return to_text(json);
}

}  // namespace clprof::exports
