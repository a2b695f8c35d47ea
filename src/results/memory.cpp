// `clprof memory`.
#include <fmt/core.h>

#include <cmath>

#include "analysis/memory/roles.hpp"
#include "analysis/tree/memory_tree.hpp"
#include "results/shared.hpp"
#include "support/units.hpp"
#include "symbols/owners.hpp"
#include "symbols/source_text.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

// The most that was held in each of so many equal stretches.
std::vector<int64_t> columns_of(const MemoryPool& pool, model::Time from, model::Time until, size_t width) {
  const auto column = [&](model::Time time) {
    return std::min(
        static_cast<size_t>(percent_of(time - from, until - from) / 100 * static_cast<double>(width)),
        width - 1);
  };
  std::vector<int64_t> most(width);
  for (size_t i = 0; i < pool.curve.size(); ++i) {
    const size_t last = column(i + 1 < pool.curve.size() ? pool.curve[i + 1].time : until);
    for (size_t x = column(pool.curve[i].time); x <= last; ++x)
      most[x] = std::max(most[x], pool.curve[i].bytes);
  }
  return most;
}

// From the first allocation on, as a Python program's imports would take most of the room.
void plot(const MemoryPool& pool, model::Time until, Text& text) {
  const Style& style = text.style();
  constexpr size_t kHeight = 4, kMargin = 9, kWidest = 64, kNarrowest = 20, kEighths = 8;
  constexpr std::array kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
      kLetters{" ", ".", ".", ".", ":", ":", ":", "#", "#"};
  if (pool.curve.empty() || (style.width != 0 && style.width < kMargin + kNarrowest)) return;
  const size_t width = style.width != 0 ? std::min(style.width - kMargin, kWidest) : kWidest;
  const model::Time from = pool.curve.front().time;
  const std::vector<int64_t> columns = columns_of(pool, from, until, width);
  const int64_t top = std::ranges::max(columns);
  if (top <= 0) return;
  for (size_t row = kHeight; row-- > 0;) {
    std::string line = fmt::format("{:>{}} |",
                                   row == kHeight - 1 ? format_bytes(top)
                                   : row == 0         ? "0"
                                                      : "",
                                   kMargin - 2);
    for (const int64_t bytes : columns) {
      const double eighths =
          std::ceil(percent_of(bytes, top) / 100 * kHeight * kEighths) - static_cast<double>(row * kEighths);
      line += (style.has_unicode ? kBlocks
                                 : kLetters)[static_cast<size_t>(std::clamp<double>(eighths, 0, kEighths))];
    }
    text.line(line.erase(line.find_last_not_of(' ') + 1));
  }
  text.line(fmt::format("{:{}}{:<{}}{:>{}}", "", kMargin, format_duration(from), width / 2,
                        format_duration(until), width - width / 2));
  text.line();
}

// The largest holders, and one row for the rest.
std::vector<MemoryRow> holders_to_show(const MemoryPool& pool, const Style& style) {
  const size_t shown = std::min(pool.rows.size(), style.most_rows(kUsualRows / 2));
  std::vector<MemoryRow> rows(pool.rows.begin(), pool.rows.begin() + shown);
  MemoryRow rest{more_rows(pool.rows.size() - shown)};
  for (const MemoryRow& row : std::span(pool.rows).subspan(shown))
    rest.held = {saturating_add(rest.held.bytes, row.held.bytes), rest.held.count + row.held.count};
  if (shown < pool.rows.size()) rows.push_back(rest);
  return rows;
}

std::string describe_peak(const DeviceUseOfMemory& device) {
  const DeviceMemory& totals = device.totals;
  const DeviceMemory::Amount& own = totals.at(totals.main_level());
  std::string peak =
      fmt::format("Peak{}: {}.", own.peak_at_most ? "" : " at " + format_duration(own.peak_time),
                  totals.describe(&DeviceMemory::Amount::peak));
  if (const int64_t given = totals.at(MemoryLevel::driver).peak;
      device.own.level == MemoryLevel::tensors && given > totals.at(MemoryLevel::reserved).peak)
    peak += fmt::format(" The driver gave {} in all: see --driver.", format_bytes(given));
  return peak;
}

// Those of all devices, the largest first.
Json holders_as_json(const MemoryUse& use, MemoryPool DeviceUseOfMemory::*pool) {
  Json::array_t rows;
  for (const DeviceUseOfMemory& device : use.devices)
    std::ranges::move(holders_table(use, device, device.*pool).json((device.*pool).rows),
                      std::back_inserter(rows));
  std::ranges::stable_sort(rows, std::greater(), [](const Json& row) { return row["bytes"].get<int64_t>(); });
  return rows;
}

Json failure_as_json(const MemoryUse& use, const MemoryChange& failure) {
  return {{"source", failure.site->source_line()},
          {"bytes", unless_zero(failure.bytes)},
          {"error", failure.error},
          {"error_name", model::memory_error_name(failure.site->api, failure.error)},
          {"at_ns", failure.time},
          {"device", use.model->title_of(*failure.device)},
          {"level", to_string(failure.level)},
          {"count", use.failures}};
}

Table<TreeRow> memory_tree_table(const MemoryUse& use, const DeviceUseOfMemory& device,
                                 const Style& style = {}) {
  return tree_table(style, [&](Table<TreeRow>& table) {
    using enum Unit;
    table.add("bytes", "Held", bytes, [](auto& r) { return r.amounts[0]; });
    table.add("percent", "Share", percent, [&](auto& r) { return percent_of(r.amounts[0], device.own.held); },
              {.expendable = 3});
    table.add("count", device.own.level == MemoryLevel::tensors ? "Tensors" : "Allocations", count,
              [](auto& r) { return r.amounts[1]; }, {.expendable = 4, .zero = ""});
    table.add("device", [&](auto&) { return use.model->title_of(*device.totals.device); });
  });
}

Table<RolePart> role_parts_table(const MemoryUse& use, const DeviceUseOfMemory& device) {
  using R = RolePart;
  using enum Unit;
  Table<R> table;
  table.add("role", &R::role);
  table.add("name", &R::key);
  table.add("text", "What is in \"other\"", text, &R::words, {.shrinks_to = 36});
  table.add("bytes", "Held", bytes, [](auto& r) { return r.held.bytes; });
  table.add("count", "Tensors", count, [](auto& r) { return or_null(r.site, r.held.count); },
            {.expendable = 3});
  table.add("grows_with_batch", &R::grows_with_batch);
  table.add("With the batch", text,
            [](auto& r) {
              return !r.grows_with_batch ? "may grow" : *r.grows_with_batch ? "grows" : "fixed";
            },
            {.expendable = 1});
  table.add("source", "Largest is from", place, [](auto& r) { return r.site ? r.site->source_line() : ""; },
            {.expendable = 2});
  table.add("device", [&](auto&) { return use.model->title_of(*device.totals.device); });
  return table;
}

std::string describe_growth(const DeviceRoles& roles) {
  std::string words =
      fmt::format("Of this, {} grows with the batch (activations and inputs) and {} does not.",
                  format_bytes(roles.bytes_that_grow(true)), format_bytes(roles.bytes_that_grow(false)));
  if (const int64_t unsure = roles.bytes_that_grow(std::nullopt); unsure > 0)
    words += fmt::format(" For {}, the run does not show which.", format_bytes(unsure));
  if (roles.activations_before_backward)
    words += fmt::format(" Activations come to {} when the backward pass begins.",
                         format_bytes(*roles.activations_before_backward));
  return words;
}

Text describe_memory(const MemoryUse& use, const Style& style,
                     const std::function<void(size_t, Text&)>& draw_holders) {
  Text text(style);
  text.paragraph(use.headline);
  text.line();
  for (size_t i = 0; i < use.devices.size(); ++i) {
    const DeviceUseOfMemory& device = use.devices[i];
    text.heading(use.model->title_of(*device.totals.device));
    text.paragraph(describe_peak(device));
    text.line();
    plot(device.own, use.until, text);
    draw_holders(i, text);
  }
  for (const std::string& limit : use.limits) text.paragraph(limit);
  return text;
}

}  // namespace

Table<MemoryRow> holders_table(const MemoryUse& use, const DeviceUseOfMemory& device,
                               const MemoryPool& pool) {
  using R = MemoryRow;
  using enum Unit;
  const std::string by = use.by == kByRole && pool.level == MemoryLevel::host ? "line" : use.by;
  const bool is_by_line = by == "line", is_by_role = by == kByRole;
  const auto frame = [=](const R& r) {
    return r.site && !is_by_role ? symbols::frame_in_tables(*r.site) : nullptr;
  };
  const auto name = [=](const R& r) {
    return frame(r) ? without_folder(r.name, *frame(r), *r.site->process) : r.name;
  };
  const auto share = [&](const R& r) { return percent_of(r.held.bytes, pool.held); };
  Table<R> table;
  table.add("name", pool.level == MemoryLevel::host ? "Host memory, by " + by : capitalized(by), text,
            &R::name,
            {.views = kData | kText,
             .shrinks_to = 24,
             .keeps_end = is_by_line || use.by == "module",
             .longest = kLongestName,
             .cell = name});
  table.add("bytes", "Held", bytes, [](auto& r) { return r.held.bytes; });
  table.add("count", [](auto& r) { return or_null(r.site || r.held.bytes == 0, r.held.count); });
  table.add("percent", "Share", percent, share, {.expendable = 2});
  table.add("", bar, [=](auto& r) { return share(r) / 100; }, {.expendable = 4});
  table.add("count", pool.level == MemoryLevel::tensors ? "Tensors" : "Allocations", count,
            [](auto& r) { return or_null(r.held.count > 0, r.held.count); },
            {.views = kShown, .expendable = 1});
  table.add("Text", text,
            [=](auto& r) { return frame(r) ? symbols::source_text(*frame(r), *r.site->process) : ""; },
            {.is_shown = is_by_line, .expendable = 3, .shrinks_to = 24, .longest = kLongestName});
  table.add("device", [&](auto&) { return use.model->title_of(*device.totals.device); });
  table.add("level", [&](auto&) { return pool.level; }, {.views = kCsv});
  table.add("at_ns", [&](auto&) { return pool.time; }, {.views = kCsv});
  return table;
}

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

Text to_text(const MemoryAnswer& answer, const Style& style) {
  const MemoryUse& use = answer.use;
  return describe_memory(use, style, [&](size_t index, Text& text) {
    const DeviceUseOfMemory& device = use.devices[index];
    for (const MemoryPool* pool : {&device.own, &device.host}) {
      holders_table(use, device, *pool).draw(text, holders_to_show(*pool, style));
      if (!pool->rows.empty()) text.line();
    }
  });
}

static Json memory_as_json(const MemoryAnswer& answer, Json rows, Json host_rows) {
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
               {"rows", std::move(rows)},
               {"host_rows", std::move(host_rows)},
               {"failure", use.failure ? failure_as_json(use, *use.failure) : Json()},
               {"limits", use.limits}};
  return merged(std::move(json), counts_as_json(answer.completeness));
}

std::string to_json(const MemoryAnswer& answer) {
  return dumped(memory_as_json(answer, holders_as_json(answer.use, &DeviceUseOfMemory::own),
                               holders_as_json(answer.use, &DeviceUseOfMemory::host)));
}

std::string to_csv(const MemoryAnswer& answer) {
  const DeviceUseOfMemory none;
  std::string text = holders_table(answer.use, none, none.own).csv({});
  for (const DeviceUseOfMemory& device : answer.use.devices) {
    for (const MemoryPool* pool : {&device.own, &device.host})
      text += holders_table(answer.use, device, *pool).csv(pool->rows, false);
  }
  return text;
}

Text to_text(const MemoryRoles& roles, const Style& style) {
  const MemoryUse& use = roles.answer.use;
  return describe_memory(use, style, [&](size_t index, Text& text) {
    const DeviceUseOfMemory& device = use.devices[index];
    std::vector<MemoryRow> rows = device.own.rows;
    std::erase_if(rows, [](const MemoryRow& row) { return row.held.bytes == 0; });
    holders_table(use, device, device.own).draw(text, rows);
    if (!rows.empty()) text.line();
    std::vector<RolePart> others = roles.of_devices[index].parts;
    std::erase_if(others, [](const RolePart& part) { return part.role != std::string_view("other"); });
    role_parts_table(use, device).draw(text, others);
    if (!others.empty()) text.line();
    if (device.own.level == MemoryLevel::tensors) {
      text.paragraph(describe_growth(roles.of_devices[index]));
      text.line();
    }
    holders_table(use, device, device.host).draw(text, holders_to_show(device.host, style));
    if (!device.host.rows.empty()) text.line();
  });
}

std::string to_json(const MemoryRoles& roles) {
  const MemoryUse& use = roles.answer.use;
  Json json = memory_as_json(roles.answer, holders_as_json(use, &DeviceUseOfMemory::own),
                             holders_as_json(use, &DeviceUseOfMemory::host));
  Json::array_t parts;
  for (size_t i = 0; i < use.devices.size(); ++i) {
    const DeviceRoles& own = roles.of_devices[i];
    std::ranges::move(role_parts_table(use, use.devices[i]).json(own.parts), std::back_inserter(parts));
    json["devices"][i].update(
        {{"grows_with_batch_bytes", own.bytes_that_grow(true)},
         {"activations_before_backward_bytes", json_of(own.activations_before_backward)}});
  }
  json["parts"] = std::move(parts);
  return dumped(json);
}

std::string to_csv(const MemoryRoles& roles) { return to_csv(roles.answer); }

Text to_text(const MemoryTrees& trees, const Style& style) {
  const MemoryUse& use = trees.answer.use;
  return describe_memory(use, style, [&](size_t index, Text& text) {
    memory_tree_table(use, use.devices[index], style).draw(text, trees.of_devices[index]);
    text.line();
    const DeviceUseOfMemory& device = use.devices[index];
    holders_table(use, device, device.host).draw(text, holders_to_show(device.host, style));
    if (!device.host.rows.empty()) text.line();
  });
}

std::string to_json(const MemoryTrees& trees) {
  const MemoryUse& use = trees.answer.use;
  Json::array_t rows;
  for (size_t i = 0; i < use.devices.size(); ++i)
    std::ranges::move(memory_tree_table(use, use.devices[i]).json(trees.of_devices[i]),
                      std::back_inserter(rows));
  Json json = memory_as_json(trees.answer, rows, holders_as_json(use, &DeviceUseOfMemory::host));
  json["by"] = "tree";
  return dumped(json);
}

std::string to_csv(const MemoryTrees& trees) {
  const MemoryUse& use = trees.answer.use;
  const DeviceUseOfMemory none;
  std::string text = memory_tree_table(use, none).csv({});
  for (size_t i = 0; i < use.devices.size(); ++i)
    text += memory_tree_table(use, use.devices[i]).csv(trees.of_devices[i], false);
  return text;
}

}  // namespace clprof::results
