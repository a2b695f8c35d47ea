#include "analysis/compare/row_meter.hpp"

#include <fmt/core.h>
#include <functional>

#include "symbols/owners.hpp"
#include "symbols/source_text.hpp"

namespace clprof::analysis {
namespace {

// A comparison has no quantiles, so there is no reason to keep many durations for them.
constexpr size_t kExactDurations = 10'000;

void add_row(Measure& sum, const SummaryRow& row) {
  sum.calls += row.calls;
  sum.total = saturating_add(sum.total, row.total);
  sum.sampling_error = saturating_add(sum.sampling_error, row.error());
  sum.is_estimate |= row.is_estimate();
}

bool is_of_operator(const model::Site& site) { return site.kind == model::Kind::kernel && site.operators; }

std::string name_and_operators(const model::Model&, const model::Command& command) {
  const model::Site& site = *command.site;
  return is_of_operator(site) ? *site.name + '\0' + *site.operators : *site.name;
}
constexpr Grouping kByNameAndOperators{"name", name_and_operators};

class EachTimedCommand final : public model::Visitor {
 public:
  explicit EachTimedCommand(std::function<void(const model::Command&)> visit) : visit_(std::move(visit)) {}
  void command(const model::Command& command) override {
    if (command.status == model::Status::ok) visit_(command);
  }

 private:
  std::function<void(const model::Command&)> visit_;
};

}  // namespace

RowMeter::RowMeter(const model::Model& model, const Grouping& grouping, bool keeps_launches)
    : model_(model),
      grouping_(grouping.name == std::string_view("name") ? kByNameAndOperators : grouping),
      keeps_launches_(keeps_launches),
      is_of_code_(grouping.name == std::string_view("line") || grouping.name == std::string_view("function")),
      totals_(model, grouping_, kExactDurations) {
  std::vector<const model::Process*> in_order;
  for (const model::Process& process : model.processes) in_order.push_back(&process);
  std::ranges::stable_sort(in_order, {},
                           [](const model::Process* each) { return std::pair(each->rank, each->start); });
  for (const model::Process* process : in_order)
    process_numbers_.emplace(process, process_numbers_.size() + 1);
}

std::string RowMeter::lasting_name(std::string name, const model::Process& process) const {
  const auto replace = [&](const std::string& text, const std::string& with) {
    if (const size_t at = name.rfind(text); at != std::string::npos) name.replace(at, text.size(), with);
  };
  if (is_of_code_ && process.folder.size() > 1) replace(process.folder + "/", "");
  if (const std::string_view key = grouping_.name; key == "rank" || key == "queue") {
    if (model_.has_several_hosts()) replace(" on " + process.host, "");
    replace(fmt::format("pid {}", process.pid), fmt::format("process {}", process_numbers_.at(&process)));
  }
  return name;
}

Measure& RowMeter::find_row(const model::Command& command) {
  const model::Site& site = *command.site;
  Measure& row = rows_[lasting_name(grouping_.key(model_, command), *site.process)];
  if (const model::Frame* const frame = symbols::frame_in_tables(site);
      is_of_code_ && frame && frame->line != 0) {
    const bool is_line = grouping_.name == std::string_view("line");
    if (!row.statement)
      row.statement = {lasting_name(*frame->file, *site.process),
                       *frame->function,
                       is_line ? symbols::source_text(*frame, *site.process) : *frame->function,
                       {},
                       is_line ? frame->line : frame->first_line};
    row.statement->work.insert(*site.name);
  }
  if (&grouping_ == &kByNameAndOperators && is_of_operator(site))
    row.launcher = {*site.name, *site.operators};
  devices_.insert(&command.device());
  return row;
}

Measure& RowMeter::row_of(const model::Command& command) {
  Slot& slot = slots_.get(*command.site);
  if (!slot.row || (grouping_.uses_ranges && slot.ranges != command.ranges))
    slot = {&find_row(command), command.ranges};
  return *slot.row;
}

void RowMeter::command(const model::Command& command) {
  totals_.command(command);
  const bool is_timed = command.status == model::Status::ok;
  if (!is_timed && !lost_the_draw(command)) return;
  Measure& row = row_of(command);
  if (!is_timed || !keeps_launches_) return;
  row.launches.add(static_cast<double>(command.duration));
  all_.launches.add(static_cast<double>(command.duration));
}

void RowMeter::measure_steps(model::Trace& trace, const StepGrid& grid) {
  EachTimedCommand visitor(
      [&](const model::Command& command) { grid.add_command(command, row_of(command).steps); });
  trace.read({&visitor});
  for (const auto& entry : rows_) all_.steps.overlay(entry.second.steps);
}

void RowMeter::finish(MeasuredRun& run) {
  for (const SummaryRow& row : totals_.rows()) {
    add_row(rows_[lasting_name(row.name, *row.main_site->process)], row);
    add_row(all_, row);
  }
  run.rows = std::move(rows_);
  run.device = std::move(all_);
}

}  // namespace clprof::analysis
