// `clprof kernel`.
#include <fmt/format.h>

#include "analysis/kernels/kernel_profile.hpp"
#include "results/shared.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::results {
namespace {

using namespace analysis;

// "128 x 4", or empty if the size is not known.
std::string size_in_words(const auto& size) {
  const size_t axes = size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1;
  return size[0] == 0 ? "" : fmt::format("{}", fmt::join(size.begin(), size.begin() + axes, " x "));
}

Table<LaunchSize> sizes_table(const KernelProfile& kernel) {
  using R = LaunchSize;
  using enum Unit;
  Table<R> table;
  const bool is_opencl = kernel.site && kernel.site->api == log::Api::opencl;
  const auto of_occupancy = [](auto member) {
    return [member](const R& r) { return r.occupancy ? json_of(*r.occupancy.*member) : Json(); };
  };
  table.add("kernel", [&](auto&) { return kernel.name; }, {.views = kCsv});
  table.add("grid", [](auto& r) { return or_null(r.grid()[0] != 0, r.grid()); }, {.views = kJson});
  table.add("block", [](auto& r) { return or_null(r.first.shape.block[0] != 0, r.first.shape.block); },
            {.views = kJson});
  table.add("global", [](auto& r) { return or_null(r.first.shape.global[0] != 0, r.first.shape.global); },
            {.views = kJson});
  table.add("grid", [](auto& r) { return size_in_words(r.grid()); }, {.views = kCsv});
  table.add("block", [](auto& r) { return size_in_words(r.first.shape.block); }, {.views = kCsv});
  table.add("global", [](auto& r) { return size_in_words(r.first.shape.global); }, {.views = kCsv});
  table.add(is_opencl ? "Work-items" : "Grid", text,
            [=](const R& r) {
              const std::string size =
                  is_opencl ? size_in_words(r.first.shape.global) : size_in_words(r.grid());
              return !r.first.site ? "(other sizes)" : size.empty() ? "(not known)" : size;
            },
            {.may_repeat = true});
  table.add(is_opencl ? "Work-group" : "Block", text,
            [=](const R& r) {
              const bool is_drivers = is_opencl && r.first.site && r.first.shape.block[0] == 0;
              return is_drivers ? "the driver's" : size_in_words(r.first.shape.block);
            },
            {.may_repeat = true});
  table.add("calls", "Calls", count, &R::calls);
  table.add("total_ns", "Total", duration, &R::total);
  table.add("", bar, [&](auto& r) { return percent_of(r.total, kernel.total) / 100; },
            {.is_shown = kernel.sizes.size() > 1, .expendable = 3});
  table.add("Mean", duration, [](const R& r) { return r.total / static_cast<Time>(r.calls); });
  const auto registers_of = [](const R& r) { return r.first.site ? r.first.site->registers : 0; };
  const bool has_resources = std::ranges::any_of(kernel.sizes, registers_of);
  const bool has_occupancy =
      std::ranges::any_of(kernel.sizes, [](const R& r) { return r.occupancy.has_value(); });
  table.add("registers", "Registers", count, [=](const R& r) { return unless_zero(registers_of(r)); },
            {.is_shown = has_resources, .expendable = 2});
  table.add("shared_bytes", "Shared", bytes,
            [=](const R& r) {
              return registers_of(r) != 0
                         ? Json(uint64_t{r.first.site->static_shared} + r.first.shape.dynamic_shared)
                         : Json();
            },
            {.is_shown = has_resources, .expendable = 2});
  table.add("occupancy", of_occupancy(&CudaOccupancy::with_grid));
  table.add("theoretical_occupancy", of_occupancy(&CudaOccupancy::theoretical));
  table.add("Occupancy", percent,
            [](const R& r) { return r.occupancy ? Json(100 * r.occupancy->with_grid) : Json(); },
            {.is_shown = has_occupancy});
  table.add("limited_by", "Limited by", text, of_occupancy(&CudaOccupancy::limited_by),
            {.is_shown = has_occupancy, .may_repeat = true, .cell = [](const R& r) {
               std::string words(r.occupancy ? r.occupancy->limited_by : "");
               std::ranges::replace(words, '_', ' ');
               return words;
             }});
  table.add("waves", "Waves", figure, of_occupancy(&CudaOccupancy::waves),
            {.is_shown = has_occupancy, .cell = [](const R& r) {
               return r.occupancy ? fmt::format("{:.2f}", r.occupancy->waves) : "";
             }});
  return table;
}

std::string counters_in_words(const KernelProfile& kernel, const input::CountedLaunch& counted) {
  const std::optional<std::string_view> bound = kernel.bound();
  if (!bound && kernel.flops() != 0)
    return fmt::format(
        "Its counted launches did {} outside the tensor cores. The counters do not show what bounds it.",
        format_flops(kernel.flops()));
  if (!bound)
    return "Its counters lack the throughputs of compute and memory, so they do not show what bounds it.";
  std::string words =
      fmt::format("It is bound by {}: it reached {:.1f}% of the peak in compute, and {:.1f}% in memory.",
                  *bound, counted.compute_percent.value_or(0), counted.memory_percent.value_or(0));
  if (counted.achieved_occupancy_percent)
    words += fmt::format(" Its achieved occupancy was {:.1f}%.", *counted.achieved_occupancy_percent);
  if (bound == "latency" && counted.waves.value_or(1) < 1) words += " Its grid does not fill the GPU once.";
  if (counted.grid[0] == 0) return words;
  return words + fmt::format(" That launch had a grid of {}, and blocks of {}.", size_in_words(counted.grid),
                             size_in_words(counted.block));
}

Json counters_as_json(const KernelProfile& kernel) {
  if (!kernel.counters) return nullptr;
  const input::CountedLaunch& counted = *kernel.counters;
  return {{"compute_percent", json_of(counted.compute_percent)},
          {"memory_percent", json_of(counted.memory_percent)},
          {"bound", json_of(kernel.bound())},
          {"achieved_occupancy_percent", json_of(counted.achieved_occupancy_percent)},
          {"waves", json_of(counted.waves)},
          {"duration_ns", counted.duration_ns
                              ? Json(std::llround(std::min<double>(*counted.duration_ns, model::kLongestRun)))
                              : Json()},
          {"sums", kernel.sums},
          {"grid", or_null(counted.grid[0] != 0, counted.grid)},
          {"block", or_null(counted.block[0] != 0, counted.block)}};
}

void draw_kernel(const KernelProfile& kernel, Time all, Text& text) {
  constexpr size_t kUsualSizes = 8, kUsualLines = 3;
  const Style& style = text.style();
  style.full_names ? text.line(kernel.name)
                   : text.heading(kernel.site ? short_name(*kernel.site) : symbols::shorten(kernel.name));
  std::vector<std::string> lines;
  for (const auto& [place, total] :
       std::span(kernel.lines).first(std::min(kernel.lines.size(), style.most_rows(kUsualLines))))
    lines.push_back(place->at() + (kernel.lines.size() > 1 ? " (" + format_duration(total) + ")" : ""));
  if (kernel.lines.size() > lines.size()) lines.emplace_back(" and elsewhere");
  if (kernel.site) {
    text.paragraph(fmt::format(
        "It took {} in {}{}.{}", format_duration(kernel.total), counted(kernel.calls, "call"),
        all != 0 ? fmt::format(", which is {:.0f}% of the kernels' time", percent_of(kernel.total, all)) : "",
        lines.empty() ? "" : fmt::format(" It is launched{}.", fmt::join(lines, ","))));
    sizes_table(kernel).draw(text, kernel.sizes, style.most_rows(kUsualSizes));
  }
  for (const std::string& remark : kernel.remarks) text.paragraph(remark);
  if (kernel.counters) text.paragraph(counters_in_words(kernel, *kernel.counters));
  if (!kernel.ncu_command.empty()) text.line("For its counters: " + kernel.ncu_command);
}

}  // namespace

Text to_text(const KernelProfiles& profiles, const Style& style) {
  constexpr size_t kUsualKernels = 3;
  Text text(style);
  if (profiles.kernels.empty())
    text.paragraph(
        "There are no kernels with times. If this is a trace with counters, give it to --counters.");
  size_t shown = 0;
  for (const KernelProfile& kernel : profiles.kernels) {
    const bool is_hot =
        static_cast<size_t>(&kernel - profiles.kernels.data()) < style.most_rows(kUsualKernels);
    if (!is_hot && !kernel.bound()) continue;
    if (shown++ != 0) text.line();
    draw_kernel(kernel, profiles.total, text);
  }
  if (shown < profiles.kernels.size()) {
    text.line();
    text.paragraph(fmt::format("--all adds {}, and --name picks some.",
                               counted(profiles.kernels.size() - shown, "more kernel")));
  }
  return text;
}

std::string to_json(const KernelProfiles& profiles) {
  const Json kernels = each_as_json(profiles.kernels, [](const KernelProfile& kernel) -> Json {
    return {{"name", kernel.name},
            {"calls", kernel.calls},
            {"total_ns", kernel.total},
            {"launches", sizes_table(kernel).json(kernel.sizes)},
            {"lines", each_as_json(kernel.lines,
                                   [](const KernelProfile::Line& line) -> Json {
                                     return {
                                         {"source", or_null(!line.place->source.empty(), line.place->source)},
                                         {"operator", or_null(line.place->is_operator, line.place->label)},
                                         {"total_ns", line.total}};
                                   })},
            {"counters", counters_as_json(kernel)},
            {"remarks", kernel.remarks},
            {"ncu_command", or_null(!kernel.ncu_command.empty(), kernel.ncu_command)}};
  });
  return dumped(merged({{"kernels", kernels}},
                       profiles.completeness ? counts_as_json(*profiles.completeness) : Json::object()));
}

std::string to_csv(const KernelProfiles& profiles) {
  const KernelProfile none;
  std::string text = sizes_table(none).csv({});
  for (const KernelProfile& kernel : profiles.kernels) text += sizes_table(kernel).csv(kernel.sizes, false);
  return text;
}

}  // namespace clprof::results
