#include "read_through.hpp"

#include "analysis/compare/comparison.hpp"
#include "analysis/completeness.hpp"
#include "analysis/ranks.hpp"
#include "analysis/summary/busy_time.hpp"
#include "analysis/summary/groups.hpp"
#include "analysis/summary/host_time.hpp"
#include "export/exporter.hpp"
#include "export/json/explanation.hpp"
#include "fuzz.hpp"
#include "report/report.hpp"
#include "support/error.hpp"

namespace clprof::fuzz {
namespace {

constexpr size_t kDiff = 14, kReport = 15;

const analysis::Grouping& grouping(size_t choice) {
  const auto groupings = analysis::groupings();
  return groupings[choice < groupings.size() ? choice : 0];
}

// What trace/model.hpp promises to every analysis and exporter.
class Promises final : public trace::Visitor {
 public:
  void command(const trace::Command& command) override {
    ++commands;
    check(command.site);
    EXPECT(command.site->queue && command.site->queue->device);
    if (command.status == trace::Status::ok) EXPECT(command.start >= 0 && command.duration >= 0);
  }
  void host_call(const trace::HostCall& call) override {
    check(call.site);
    EXPECT(call.start >= 0 && call.end >= call.start);
  }

  uint64_t commands = 0;

 private:
  static void check(const trace::Site* site) { EXPECT(site && site->process && site->name && site->call); }
};

uint64_t summarize(trace::Trace& trace, size_t choice) {
  Promises promises;
  analysis::Summary summary(trace.model(), grouping(choice));
  analysis::BusyTime busy(trace.model());
  analysis::HostTime host;
  analysis::RankTotals ranks(trace);
  analysis::Completeness completeness(trace);
  trace.read({&promises, &summary, &busy, &host, &ranks, &completeness});

  uint64_t calls = 0;
  for (const analysis::SummaryRow& row : summary.rows()) {
    EXPECT(row.min <= row.median && row.median <= row.p99 && row.p99 <= row.max && row.max <= row.total);
    calls += row.calls;
  }
  EXPECT(calls >= completeness.count(trace::Status::ok) && calls <= promises.commands);
  EXPECT(completeness.launched() == promises.commands && !completeness.verdict().empty());
  for (const analysis::DeviceUse& use : busy.result())
    EXPECT(use.busy >= 0 && trace.wall_time(use.last_end) >= 0);
  ranks.spread();
  return promises.commands;
}

void convert(trace::Trace& trace, const exports::Format& format, uint64_t commands) {
  OutputFile out("/dev/null");
  Promises second_pass;
  const auto exporter = format.create(trace.model(), out, {});
  trace.read({&second_pass, exporter.get()});
  exporter->finish();
  EXPECT(second_pass.commands == commands);
}

void explain(trace::Trace& trace, size_t choice) {
  const std::array<analysis::StepHint, 4> hints{{{}, {.range = "*"}, {.kernel = "*"}, {.line = "x.py:12"}}};
  const analysis::Explanation explanation =
      analysis::explain(trace, {.steps = hints[choice % hints.size()], .most_step_rows = 3, .most_parts = 8});
  for (const analysis::DeviceLedger& ledger : explanation.devices) {
    trace::Time sum = 0;
    for (const analysis::Part& part : ledger.parts) {
      EXPECT(part.time >= 0);
      sum += part.time;
    }
    EXPECT(sum == ledger.wall());
  }
  for (const analysis::Advice& advice : explanation.advice) EXPECT(advice.saves >= 0);
  exports::explanation_as_json(explanation);
}

void compare_with_itself(const analysis::Measures& measures) {
  const analysis::Comparison comparison = analysis::compare(measures, measures);
  for (const analysis::Change& row : comparison.rows)
    EXPECT(row.verdict == analysis::Verdict::same && row.noise >= 0);
  EXPECT(comparison.whole.noise >= 0 && comparison.regressions(0).empty());
}

void diff(trace::Trace& trace, const analysis::Grouping& by) {
  analysis::Summary summary(trace.model(), by);
  analysis::NoiseMeter noise(trace.model(), by);
  analysis::StepFinder steps(trace, {});
  trace.read({&summary, &noise, &steps});
  compare_with_itself(analysis::measure_groups(trace.model(), by, summary.rows(), noise.result()));
  compare_with_itself(analysis::measure_steps(steps.result(1)));
}

void report(trace::Trace& trace) {
  const exports::report::Options options{.limit = exports::report::kLeastLimit, .read_line = nullptr};
  const analysis::Explanation explanation =
      analysis::explain(trace, exports::report::explain_options(trace.model(), options.limit, {}));
  OutputFile out("/dev/null");
  exports::report::write_page(trace, explanation, options, out);
}

}  // namespace

void read_through(const std::string& path, uint8_t choice) {
  try {
    trace::Trace trace({path});
    const uint64_t commands = summarize(trace, choice >> 4);
    const auto formats = exports::formats();
    if (const size_t format = choice & 15; format < formats.size() && formats[format].create) {
      convert(trace, formats[format], commands);
    } else if (format == kDiff) {
      diff(trace, grouping(choice >> 4));
    } else if (format == kReport) {
      report(trace);
    } else {
      explain(trace, format);
    }
  } catch (const Error& error) {
    EXPECT(*error.what() != '\0');
  }
}

}  // namespace clprof::fuzz
