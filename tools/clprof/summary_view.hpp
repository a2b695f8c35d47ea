#pragma once

#include "analysis/busy_time.hpp"
#include "analysis/completeness.hpp"
#include "analysis/host_time.hpp"
#include "terminal.hpp"

namespace clprof::cli {

// A run's summary, in each of its forms.
class SummaryView {
 public:
  static constexpr size_t kDefaultRows = 40;

  // Reads the trace, and tells the user of its problems.
  SummaryView(trace::Trace& trace, const analysis::Grouping& grouping);

  // Rows past `most_rows` are added up in one.
  std::string text(const Terminal& terminal, size_t most_rows = kDefaultRows) const;
  std::string csv() const;
  std::string json() const;

 private:
  std::string table(const Terminal& terminal, size_t most_rows) const;

  const trace::Model& model_;
  const analysis::Grouping& grouping_;
  analysis::Completeness completeness_;
  analysis::HostTime host_;
  std::vector<analysis::SummaryRow> rows_;
  std::vector<analysis::DeviceUse> devices_;
  trace::Time wall_ = 0;
};

}  // namespace clprof::cli
