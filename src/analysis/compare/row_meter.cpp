#include "analysis/compare/row_meter.hpp"

#include <fmt/format.h>

#include "symbols/owners.hpp"
#include "symbols/source_text.hpp"

namespace clprof::analysis {
namespace {

void add_row(Measure& sum, const SummaryRow& row) {
  sum.calls += row.calls;
  sum.total = saturating_add(sum.total, row.total);
  sum.sampling_error = saturating_add(sum.sampling_error, row.error());
  sum.is_estimate |= row.is_estimate();
}

}  // namespace

RowMeter::RowMeter(const model::Model& model, const Grouping& grouping, bool keeps_strata)
    : model_(model),
      grouping_(grouping),
      keeps_strata_(keeps_strata),
      is_of_code_(grouping.name == std::string_view("line") || grouping.name == std::string_view("function")),
      totals_(model, grouping) {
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

// Sizes that keep changing share one stratum, in which their order pairs them.
std::string RowMeter::stratum_of(const model::Command& command) {
  constexpr size_t kMostShapes = 64;
  const model::Shape& shape = command.shape;
  std::string sizes =
      fmt::format("{} {} {}", fmt::join(shape.global, " "), fmt::join(shape.block, " "), shape.bytes);
  std::set<std::string>& known = shapes_[command.site->name];
  if (known.size() < kMostShapes) known.insert(sizes);
  if (!known.contains(sizes)) sizes.clear();
  return fmt::format("{} {} {}", process_numbers_.at(command.site->process), sizes, *command.site->name);
}

RowMeter::Slot RowMeter::slot_for(const model::Command& command) {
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
  const std::string stratum = keeps_strata_ ? stratum_of(command) : "";
  return {&row.strata[stratum], &all_.strata[stratum], command.shape, command.ranges};
}

void RowMeter::command(const model::Command& command) {
  totals_.command(command);
  if (command.status != model::Status::ok) return;
  Slot& slot = slots_.get(*command.site);
  if (!slot.in_row || (keeps_strata_ && (slot.shape != command.shape ||
                                         (grouping_.uses_ranges && slot.ranges != command.ranges))))
    slot = slot_for(command);
  if (!keeps_strata_) return;
  slot.in_row->add(static_cast<double>(command.duration));
  slot.in_all->add(static_cast<double>(command.duration));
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
