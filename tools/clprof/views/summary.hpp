#pragma once

#include "analysis/completeness.hpp"
#include "analysis/ranks.hpp"
#include "analysis/summary/busy_time.hpp"
#include "analysis/summary/host_time.hpp"
#include "analysis/summary/timing_cost.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

// A run's summary, in each of its forms.
class SummaryView {
 public:
  struct Style {
    bool all_rows = false;  // or else those of a long table are added up in one
    bool full_names = false;
  };

  // Reads the trace, and tells the user of its problems.
  SummaryView(trace::Trace& trace, const analysis::Grouping& grouping);

  std::string text(const Terminal& terminal, Style style) const;
  std::string csv() const;
  std::string json() const;

 private:
  std::string class_of(const analysis::SummaryRow& row) const;
  std::string table(const Terminal& terminal, Style style) const;

  const trace::Model& model_;
  const analysis::Grouping& grouping_;
  analysis::Completeness completeness_;
  analysis::HostTime host_;
  std::vector<analysis::SummaryRow> rows_;
  std::vector<analysis::DeviceUse> devices_;
  std::optional<analysis::RankSpread> spread_;
  trace::Time wall_ = 0;
  bool suggests_sampling_ = false;
};

}  // namespace clprof::cli
