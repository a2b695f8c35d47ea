#include "read_through.hpp"

#include "analysis/compare/diff.hpp"
#include "analysis/explain/explanation.hpp"
#include "analysis/forecast/forecast.hpp"
#include "analysis/host/host_summary.hpp"
#include "analysis/inventory.hpp"
#include "analysis/kernels/kernel_profile.hpp"
#include "analysis/memory/roles.hpp"
#include "analysis/summary/summary.hpp"
#include "export/exporter.hpp"
#include "fuzz.hpp"
#include "input/open.hpp"
#include "report/report.hpp"
#include "results/results.hpp"
#include "support/error.hpp"

namespace clprof::fuzz {
namespace {

constexpr size_t kHost = 13, kDiff = 14, kReport = 15;

const analysis::Grouping& grouping(size_t choice) {
  const auto groupings = analysis::groupings();
  return groupings[choice < groupings.size() ? choice : 0];
}

// What the model promises to every analysis and exporter.
class Promises final : public model::Visitor {
 public:
  void command(const model::Command& command) override {
    ++commands;
    check(command.site);
    EXPECT(command.site->queue && command.site->queue->device);
    if (command.status == model::Status::ok) EXPECT(command.start >= 0 && command.duration >= 0);
  }
  void host_call(const model::HostCall& call) override {
    check(call.site);
    EXPECT(call.start >= 0 && call.end >= call.start);
  }
  bool wants_waits() const override { return true; }
  void wait(const model::Wait& wait) override { EXPECT(wait.process && wait.time >= 0); }
  void message(const model::Message& message) override {
    EXPECT(message.process && message.start >= 0 && message.end >= message.start);
  }
  void dependency(const model::Dependency& dependency) override {
    check(dependency.waiting.site);
    check(dependency.awaited.site);
    EXPECT(dependency.waiting.site->queue && dependency.awaited.start >= 0 &&
           dependency.over >= dependency.awaited.end);
  }
  void host_sample(const model::HostSample& sample) override {
    EXPECT(sample.stack && sample.stack->process);
    EXPECT(sample.start >= 0 && sample.still_until >= sample.start && sample.end >= sample.still_until);
  }
  void collective(const model::Collective& collective) override {
    check(collective.site);
    EXPECT(collective.start >= 0 && collective.end >= collective.start);
  }
  void memory(const model::MemoryChange& change) override {
    EXPECT(change.process && change.device && change.time >= 0 &&
           (change.site || (change.count == 0 && change.error == 0)));
  }
  void overwritten(const model::Overwritten& totals) override {
    check(totals.site);
    EXPECT(totals.least >= 0 && totals.least <= totals.most && totals.most <= totals.time);
    for (const uint64_t count : totals.commands) commands += count;
  }

  uint64_t commands = 0;

 private:
  static void check(const model::Site* site) { EXPECT(site && site->process && site->name && site->call); }
};

uint64_t summarize(model::Trace& trace, size_t choice) {
  Promises promises;
  trace.read({&promises});
  const analysis::Summary summary = analysis::summarize(trace, grouping(choice));
  const analysis::Completeness& completeness = summary.completeness;

  uint64_t calls = 0;
  for (const analysis::SummaryRow& row : summary.rows) {
    EXPECT(row.min <= row.max && row.max <= row.total);
    if (row.if_in_detail(row.median))
      EXPECT(row.min <= row.median && row.median <= row.p99 && row.p99 <= row.max);
    calls += row.calls;
  }
  EXPECT(calls >= completeness.count(model::Status::ok) && calls <= promises.commands);
  EXPECT(completeness.launched() == promises.commands && !completeness.verdict().empty());
  for (const analysis::DeviceUse& use : summary.devices)
    EXPECT(use.busy >= 0 && use.busy + use.communication <= summary.wall);
  results::to_json(summary);
  return promises.commands;
}

void convert(model::Trace& trace, const exports::Format& format, uint64_t commands) {
  OutputFile out("/dev/null");
  Promises second_pass;
  const auto exporter = format.create(trace.model(), out, {});
  trace.read({&second_pass, exporter.get()});
  exporter->finish();
  EXPECT(second_pass.commands == commands);
}

void explain(model::Trace& trace, size_t choice) {
  const std::array<analysis::StepHint, 4> hints{{{}, {.range = "*"}, {.kernel = "*"}, {.line = "x.py:12"}}};
  const analysis::Explanation explanation =
      analysis::explain(trace, {.steps = hints[choice % hints.size()], .most_step_rows = 3, .most_parts = 8});
  for (const analysis::DeviceLedger& ledger : explanation.devices) {
    model::Time sum = 0;
    for (const analysis::Part& part : ledger.parts) {
      EXPECT(part.time >= 0);
      sum += part.time;
    }
    EXPECT(sum == ledger.wall());
  }
  for (const analysis::Advice& advice : explanation.advice) EXPECT(advice.saves >= 0);
  results::to_json(explanation);
  results::to_markdown(explanation, {});
  results::to_json(analysis::forecast(trace, {}, hints[choice % hints.size()]));
  results::to_json(analysis::measure_memory(trace, {analysis::Moment::end}));
  results::to_json(analysis::profile_kernels(trace, {}));
  results::to_json(analysis::measure_memory_roles(trace, {.by = analysis::kByRole}));
}

void describe_host(model::Trace& trace, size_t choice) {
  const analysis::HostSummary summary =
      analysis::summarize_host(trace, analysis::kHostKeys[choice % analysis::kHostKeys.size()]);
  for (const analysis::HostRow& row : summary.rows)
    EXPECT(row.self >= 0 && row.self <= row.total && row.idle <= row.total);
  results::to_json(summary);
  results::to_json(analysis::take_inventory(trace));
}

void compare_with_itself(model::Trace& trace, const std::string& by) {
  const analysis::Side side{"log", {analysis::measure_run(trace, "log", {by})}};
  const analysis::Diff result = analysis::diff(side, side, by, 0);
  // A run that failed or was cut short gets no verdict.
  if (!side.runs.front().flaw.empty()) return;
  for (const analysis::Change& row : result.rows) EXPECT(row.verdict == analysis::Verdict::same);
  EXPECT(result.regressions.empty() && result.undecided.empty());
}

void diff(model::Trace& trace, const analysis::Grouping& by) {
  for (const char* key : {by.name, "cause", "step"}) compare_with_itself(trace, key);
}

void write_report(model::Trace& trace) {
  OutputFile out("/dev/null");
  report::write(trace, {.limit = report::kLeastLimit, .has_source_text = false}, out);
}

}  // namespace

void read_through(const std::string& path, uint8_t choice) {
  try {
    model::Trace trace = input::open_trace({path});
    const uint64_t commands = summarize(trace, choice >> 4);
    const auto formats = exports::formats();
    if (const size_t format = choice & 15; format < formats.size() && formats[format].create) {
      convert(trace, formats[format], commands);
    } else if (format == kHost) {
      describe_host(trace, choice >> 4);
    } else if (format == kDiff) {
      diff(trace, grouping(choice >> 4));
    } else if (format == kReport) {
      write_report(trace);
    } else {
      explain(trace, format);
    }
  } catch (const Error& error) {
    EXPECT(*error.what() != '\0');
  }
}

}  // namespace clprof::fuzz
