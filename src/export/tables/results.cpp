#include "export/tables/results.hpp"

#include <fmt/format.h>

#include "analysis/compare/diff.hpp"
#include "analysis/explain/explanation.hpp"
#include "analysis/host/host_summary.hpp"
#include "analysis/memory/memory_use.hpp"
#include "analysis/steps/step_summary.hpp"
#include "analysis/summary/summary.hpp"
#include "export/tables/csv_text.hpp"
#include "support/units.hpp"

namespace clprof::exports {
namespace {

std::string cell(std::string_view text) { return csv_field(text); }
std::string cell(bool value) { return value ? "true" : "false"; }
template <std::integral Whole>
std::string cell(Whole number) {
  return std::to_string(number);
}
std::string cell(double percent) { return fmt::format("{:.4f}", percent); }
template <class Value>
std::string cell(const std::optional<Value>& value) {
  return value ? cell(*value) : "";
}

std::string line_of(std::initializer_list<std::string> cells) {
  return fmt::format("{}{}", fmt::join(cells, ","), kCsvLineEnd);
}
std::string row_of(const auto&... values) { return line_of({cell(values)...}); }

template <class Value>
std::optional<Value> only_if(bool is_known, Value value) {
  return is_known ? std::optional(value) : std::nullopt;
}

constexpr const char* kSharedColumns =
    "name,kind,calls,total_ns,percent,mean_ns,min_ns,median_ns,p99_ns,max_ns,bytes";

}  // namespace

std::string to_csv(const analysis::Summary& summary) {
  std::string text = line_of({kSharedColumns,
                              "timed,estimated,total_error_ns,class,forward_ns,backward_ns,flops,flops_per_"
                              "second,host_ns,waiting_ns,waited_for_ns,total_low_ns,total_high_ns"});
  for (const analysis::SummaryRow& row : summary.rows) {
    const std::optional<double> rate = row.flops_per_second();
    const auto whole = [&](double flops) { return rate ? fmt::format("{:.0f}", flops) : ""; };
    const analysis::RankTime* const rank = summary.rank_time_of(row);
    const analysis::RankTime times = rank ? *rank : analysis::RankTime();
    text += row_of(row.name, row.kind ? model::to_string(*row.kind) : "", row.calls, row.total, row.percent,
                   row.mean(), row.if_timed(row.min), row.if_in_detail(row.median), row.if_in_detail(row.p99),
                   row.if_timed(row.max), row.bytes, row.timed, row.is_estimate(), row.error(),
                   row.class_name, row.forward_time(), row.backward_time(), whole(row.flops),
                   whole(rate.value_or(0)), only_if(rank, times.host), only_if(rank, times.waiting),
                   only_if(rank, times.waited_for), row.total - row.below, row.high());
  }
  return text;
}

std::string to_csv(const analysis::StepSummary& summary) {
  std::string text = line_of({kSharedColumns, "start_ns,wall_ns,launches,mark"});
  for (const analysis::StepRow& row : summary.rows()) {
    const analysis::StepWork& work = row.work;
    const bool is_timed = work.calls != 0, is_step = row.first != 0;
    text += row_of(
        row.title(), std::string_view(), work.calls, work.total, summary.percent(row),
        only_if(is_timed, work.mean()), only_if(is_timed, work.min), only_if(row.median >= 0, row.median),
        only_if(row.p99 >= 0, row.p99), only_if(is_timed, work.max), only_if(work.bytes != 0, work.bytes),
        only_if(is_step, row.start), only_if(is_step, row.wall), row.launches, to_string(row.mark));
  }
  return text;
}

std::string to_csv(const analysis::HostSummary& summary) {
  std::string text =
      line_of({"name,total_ns,self_ns,percent,device_idle_ns,calls,estimated,samples,total_error_ns,running_"
               "ns,waiting_for_gil_ns,collecting_garbage_ns,blocked_ns,waiting_for_processor_ns,stopped_ns"});
  for (const analysis::HostRow& row : summary.rows) {
    const auto in_state = [&](size_t state) {
      return only_if(row.samples.has_value(), row.states.times[state]);
    };
    text += row_of(row.name, row.total, row.self, row.percent, row.idle, row.calls, row.samples.has_value(),
                   row.samples, row.error(), in_state(0), in_state(1), in_state(2), in_state(3), in_state(4),
                   in_state(5));
  }
  return text;
}

std::string to_csv(const analysis::Explanation& explanation) {
  std::string text = line_of({"device,phase,cause,ns,count,source,after,before,text,running"});
  for (const analysis::DeviceLedger& ledger : explanation.devices) {
    const std::string device = explanation.model->title_of(*ledger.device);
    for (const analysis::Part& part : ledger.parts) {
      text += row_of(device, to_string(part.phase), to_string(part.cause), part.time, part.count,
                     source_of(part.place), source_of(part.after), source_of(part.next), part.describe(),
                     part.running.empty() ? "" : part.running[0].describe());
    }
  }
  return text;
}

std::string to_csv(const analysis::MemoryAnswer& answer) {
  std::string text = line_of({"name,bytes,count,percent,device,level,at_ns"});
  for (const analysis::DeviceUseOfMemory& device : answer.use.devices) {
    for (const analysis::MemoryPool* pool : {&device.own, &device.host}) {
      for (const analysis::MemoryRow& row : pool->rows) {
        text += row_of(row.name, row.held.bytes, only_if(row.site, row.held.count),
                       percent_of(row.held.bytes, pool->held),
                       answer.use.model->title_of(*device.totals.device), to_string(pool->level), pool->time);
      }
    }
  }
  return text;
}

std::string to_csv(const analysis::Diff& diff) {
  std::string text =
      line_of({"name,old_calls,new_calls,old_total_ns,new_total_ns,change_ns,change_percent,noise_ns,verdict,"
               "estimated,low_percent,high_percent"});
  for (const analysis::Change& row : diff.rows) {
    const auto [low, high] = row.range().value_or(std::pair(0, 0));
    text += row_of(row.name, row.before.calls, row.after.calls, row.before.total, row.after.total,
                   row.change(), row.percent(), row.noise, to_string(row.verdict), row.is_estimate(),
                   only_if(row.range().has_value(), low), only_if(row.range().has_value(), high));
  }
  return text;
}

}  // namespace clprof::exports
