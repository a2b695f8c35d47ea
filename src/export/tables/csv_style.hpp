// The forms of the CSV that a user can choose from. The first of each table is the default.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace clprof::exports {

struct TimeUnit {
  const char* name;
  uint64_t nanoseconds;
};
inline constexpr std::array<TimeUnit, 4> kTimeUnits{
    {{"ns", 1}, {"us", 1'000}, {"ms", 1'000'000}, {"s", 1'000'000'000}}};

struct Dialect {
  const char* name;
  char separator;
  char decimal_mark;
};
inline constexpr std::array<Dialect, 2> kDialects{{{"comma", ',', '.'}, {"semicolon", ';', ','}}};

struct CsvStyle {
  TimeUnit time_unit = kTimeUnits.front();
  Dialect dialect = kDialects.front();

  static bool is_time(std::string_view column) { return column.ends_with("_ns"); }
  std::string heading(std::string_view column) const {
    return is_time(column) ? std::string(column.substr(0, column.size() - 2)) + time_unit.name
                           : std::string(column);
  }
};

}  // namespace clprof::exports
