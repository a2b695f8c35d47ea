#pragma once

#include "arguments/command.hpp"
#include "export/tables/csv_style.hpp"
#include "support/error.hpp"

namespace clprof::cli {

// The flags of `convert` that shape a CSV for a spreadsheet.
class CsvFlags {
 public:
  void declare(Arguments& arguments) {
    arguments.choice("--time-unit", time_unit_, names_of(exports::kTimeUnits),
                     "CSV: the unit of times. Default: ns");
    arguments.choice("--dialect", dialect_, names_of(exports::kDialects),
                     "CSV: semicolon goes with decimal commas. Default: comma");
  }

  exports::CsvStyle style(std::string_view format) const {
    if (format != "csv" && !(time_unit_.empty() && dialect_.empty())) {
      throw UsageError("{} is only for csv, and the format here is {}",
                       time_unit_.empty() ? "--dialect" : "--time-unit", format);
    }
    exports::CsvStyle style;
    if (!time_unit_.empty()) style.time_unit = row_named(exports::kTimeUnits, time_unit_);
    if (!dialect_.empty()) style.dialect = row_named(exports::kDialects, dialect_);
    return style;
  }

 private:
  std::string time_unit_;
  std::string dialect_;
};

}  // namespace clprof::cli
