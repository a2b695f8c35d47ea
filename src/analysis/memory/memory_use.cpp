#include "analysis/memory/memory_use.hpp"

#include "analysis/memory/words.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

std::string_view to_string(Moment moment) {
  constexpr std::array<std::string_view, 4> kWords{"peak", "end", "failure", "time"};
  return kWords[static_cast<size_t>(moment)];
}

MemoryMeter::MemoryMeter(const model::Trace& trace, MemoryQuestion question)
    : MemoryFlow(trace),
      trace_(trace),
      question_(std::move(question)),
      grouping_(*std::ranges::find(groupings(), question_.by, &Grouping::name)) {}

void MemoryMeter::take(const MemoryChange& given) {
  MemoryChange change = given;
  latest_ = change.time = std::max(change.time, latest_);
  const bool is_exit = change.cause == MemoryChange::Cause::exit;
  Account& account = accounts_.try_emplace(change.device->index, grouping_).first->second;
  const bool is_peak = account.totals.add(change);
  if (change.error != 0) return take_failure(change);
  if (change.level == MemoryLevel::tensors && change.count > 0) settle_failure(&change);
  Holders& holders = account.at(change.level);
  holders.add(trace_.model(), change);
  if (is_peak) {
    holders.set(Holders::peak);
    account.totals_at_peak[static_cast<size_t>(change.level)] = account.totals;
  }
  // What was reserved for a tensor comes just after it, and belongs to the peak that the tensor made.
  if (const DeviceMemory::Amount& tensors = account.totals.at(MemoryLevel::tensors);
      change.level == MemoryLevel::reserved && change.bytes > 0 && tensors.peak_time == change.time &&
      tensors.now == tensors.peak)
    account.totals_at_peak[static_cast<size_t>(MemoryLevel::tensors)] = account.totals;
  // At the end, each process counts as its input left it.
  if (question_.moment == Moment::end && !is_exit) {
    holders.add_to(Holders::moment, change);
    account.totals_at[Holders::moment].add(change);
  } else if (question_.moment == Moment::time && change.time + is_exit <= question_.time) {
    holders.set(Holders::moment);
    account.totals_at[Holders::moment] = account.totals;
  }
}

void MemoryMeter::take_failure(const MemoryChange& change) {
  const bool repeats = possible_failure_ && possible_failure_->site == change.site;
  if (!repeats) settle_failure(change.level == MemoryLevel::tensors ? &change : nullptr);
  possible_failure_ = change;
  ++possible_failures_;
  for (auto& [index, account] : accounts_) {
    for (Holders& holders : account.levels) holders.set(Holders::possible_failure);
    account.totals_at[Holders::possible_failure] = account.totals;
  }
  if (change.level == MemoryLevel::tensors) settle_failure(nullptr);
}

// `next` is a tensor's allocation or failure, if that is what came next.
void MemoryMeter::settle_failure(const MemoryChange* next) {
  if (!possible_failure_ || (next && next->process != possible_failure_->process && next->error == 0)) return;
  const MemoryChange failure = *std::exchange(possible_failure_, std::nullopt);
  const uint64_t count = std::exchange(possible_failures_, 0);
  if (next && next->process == failure.process && next->site->source_line() == failure.site->source_line())
    return;
  failure_ = failure;
  failures_ += count;
  if (!follows_failures()) return;
  for (auto& [index, account] : accounts_) {
    for (Holders& holders : account.levels) holders.copy(Holders::possible_failure, Holders::moment);
    account.totals_at[Holders::moment] = account.totals_at[Holders::possible_failure];
  }
}

MemoryPool MemoryMeter::pool_of(Account& account, MemoryLevel level, const MemoryUse& use) const {
  Holders& holders = account.at(level);
  MemoryPool pool{.level = level,
                  .time = use.moment == Moment::peak      ? account.totals.at(level).peak_time
                          : use.moment == Moment::end     ? use.until
                          : use.moment == Moment::failure ? failure_.value_or(MemoryChange()).time
                                                          : question_.time,
                  .curve = holders.curve()};
  for (const Holders::Holder& holder : holders.all()) {
    pool.holders.push_back({holder.name, holder.site, holder.at[Holders::peak]});
    const Held& held = holder.at[use.moment == Moment::peak ? Holders::peak : Holders::moment];
    if (held.bytes > 0) pool.rows.push_back({holder.name, holder.site, held});
    pool.held = saturating_add(pool.held, held.bytes);
  }
  std::ranges::stable_sort(pool.rows, std::greater(), [](const MemoryRow& row) { return row.held.bytes; });
  return pool;
}

MemoryUse MemoryMeter::result() {
  drain();
  settle_failure(nullptr);
  MemoryUse use{.model = &trace_.model(),
                .by = question_.by,
                .moment = question_.moment.value_or(failure_ ? Moment::failure : Moment::peak),
                .from = trace_.filter().from,
                .until = std::max(latest_, trace_.filter().from),
                .failure = failure_,
                .failures = failures_};
  for (const model::Process& process : trace_.model().processes)
    use.until = std::max(use.until, std::min(process.end, trace_.filter().until));
  for (auto& [index, account] : accounts_) {
    DeviceMemory totals = bounded(account.totals);
    if (question_.of_driver) {
      for (const MemoryLevel level : {MemoryLevel::tensors, MemoryLevel::reserved})
        totals.levels[static_cast<size_t>(level)] = {};
    }
    const DeviceMemory& then = use.moment == Moment::peak
                                   ? account.totals_at_peak[static_cast<size_t>(totals.main_level())]
                                   : account.totals_at[Holders::moment];
    for (size_t level = 0; level < totals.levels.size(); ++level)
      totals.levels[level].now = then.levels[level].now;
    use.devices.push_back(
        {totals, pool_of(account, totals.main_level(), use), pool_of(account, MemoryLevel::host, use),
         question_.of_driver ? MemoryPool() : pool_of(account, MemoryLevel::reserved, use)});
  }
  use.headline = headline_of(use);
  use.limits = limits_of(use, trace_);
  return use;
}

MemoryAnswer measure_memory(model::Trace& trace, const MemoryQuestion& question) {
  MemoryMeter meter(trace, question);
  Completeness completeness(trace);
  trace.read({&meter, &completeness});
  MemoryUse use = meter.result();
  const std::string path = trace.reports().size() == 1 ? trace.reports().front()->path : "the run";
  if (use.moment == Moment::failure && !use.failure) throw Error("{}: no allocation failed", path);
  if (use.moment == Moment::time && (question.time < use.from || question.time > use.until))
    throw Error("{}: lasts from {} to {}, so it has no moment {}", path, format_duration(use.from),
                format_duration(use.until), format_duration(question.time));
  if (use.moment == Moment::time && question.time < completeness.detail_from())
    throw Error("{}: what it held before {} was overwritten, except at its peak", path,
                format_duration(static_cast<double>(completeness.detail_from())));
  return {std::move(use), std::move(completeness)};
}

}  // namespace clprof::analysis
