#include "results/views/table.hpp"

#include <fmt/format.h>

#include "export/tables/csv_text.hpp"
#include "model/model.hpp"
#include "support/units.hpp"

namespace clprof::results {

std::string csv_cell(const Json& value, Unit unit) {
  if (value.is_null()) return "";
  if (value.is_string()) return exports::csv_field(value.get_ref<const std::string&>());
  if (value.is_boolean()) return value ? "true" : "false";
  if (value.is_number_unsigned()) return std::to_string(value.get<uint64_t>());
  if (value.is_number_integer()) return std::to_string(value.get<int64_t>());
  const bool is_whole = unit == Unit::flops || unit == Unit::flops_per_second;
  return fmt::format("{:.{}f}", value.get<double>(), is_whole ? 0 : 4);
}

std::string csv_line(const std::vector<std::string>& cells) {
  return fmt::format("{}{}", fmt::join(cells, ","), exports::kCsvLineEnd);
}

std::string text_cell(const Json& value, Unit unit, const Style& style) {
  if (value.is_null()) return "";
  switch (unit) {
    case Unit::place: return std::string(model::file_name(value.get_ref<const std::string&>()));
    case Unit::count: return format_count(value);
    case Unit::duration: return format_duration(value);
    case Unit::bytes: return format_bytes(value);
    case Unit::percent: return fmt::format("{:.1f}%", value.get<double>());
    case Unit::flops: return format_flops(value);
    case Unit::bytes_per_second: return format_bytes(value) + "/s";
    case Unit::flops_per_second: return format_flops(value) + "/s";
    case Unit::bar: return share_bar(value, style);
    default: return value.is_string() ? value.get<std::string>() : value.dump();
  }
}

const char* name_of(Unit unit) {
  constexpr std::array kNames{"text",
                              "place",
                              "figure",
                              "count",
                              "duration",
                              "bytes",
                              "percent",
                              "flops",
                              "bytes_per_second",
                              "flops_per_second",
                              "bar"};
  static_assert(kNames.size() == static_cast<size_t>(Unit::bar) + 1);
  return kNames[static_cast<size_t>(unit)];
}

}  // namespace clprof::results
