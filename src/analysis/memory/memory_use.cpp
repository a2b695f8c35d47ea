#include "analysis/memory/memory_use.hpp"

#include "analysis/memory/words.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

namespace {

constexpr Grouping kStacks{kByStack, [](const model::Model&, const model::Command& command) {
                             return std::to_string(reinterpret_cast<uintptr_t>(command.site->stack));
                           }};

}  // namespace

std::string_view to_string(Moment moment) {
  constexpr std::array<std::string_view, 4> kWords{"peak", "end", "failure", "time"};
  return kWords[static_cast<size_t>(moment)];
}

MemoryMeter::MemoryMeter(const model::Trace& trace, MemoryQuestion question)
    : MemoryFlow(trace),
      trace_(trace),
      question_(std::move(question)),
      grouping_(question_.by == kByStack ? kStacks
                                         : *std::ranges::find(groupings(), question_.by, &Grouping::name)) {}

void MemoryMeter::changed(const MemoryChange& change, const DeviceMemory& totals, log::Levels peaks) {
  Account& account = accounts_.try_emplace(change.device->index, grouping_).first->second;
  account.totals = &totals;
  if (change.error != 0) return take_failure(change);
  if (change.level == MemoryLevel::tensors && change.count > 0) settle_failure(&change);
  Holders& holders = account.at(change.level);
  holders.add(trace_.model(), change);
  if (peaks[static_cast<size_t>(change.level)]) holders.set(Holders::peak);
  for (size_t level = 0; level < peaks.size(); ++level) {
    if (peaks[level]) account.totals_at_peak[level] = totals;
  }
  const bool is_exit = change.cause == MemoryChange::Cause::exit;
  if (question_.moment == Moment::end && !is_exit) follow_end(account, change);
  if (question_.moment == Moment::time && change.time + is_exit <= question_.time)
    account.set(Holders::moment);
}

// Processes that end together each count with what they left. One that had ended before the device's last
// allocation does not, so all that is counted was really held at once.
void MemoryMeter::follow_end(Account& account, const MemoryChange& change) {
  if (change.bytes > 0) return account.set(Holders::moment);
  account.at(change.level).add_to(Holders::moment, change);
  account.totals_at[Holders::moment].add(change);
}

void MemoryMeter::take_failure(const MemoryChange& change) {
  const bool repeats = possible_failure_ && possible_failure_->site == change.site;
  if (!repeats) settle_failure(change.level == MemoryLevel::tensors ? &change : nullptr);
  possible_failure_ = change;
  ++possible_failures_;
  for (auto& [index, account] : accounts_) account.set(Holders::possible_failure);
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
                  .time = use.moment == Moment::peak      ? account.totals->at(level).peak_time
                          : use.moment == Moment::end     ? use.until
                          : use.moment == Moment::failure ? failure_.value_or(MemoryChange()).time
                                                          : question_.time,
                  .curve = holders.curve()};
  for (size_t i = 0; i < holders.all().size(); ++i) {
    const Holders::Holder& holder = holders.all()[i];
    pool.holders.push_back({holder.name, holder.site, holders.at(Holders::peak, i)});
    const Held& held = holders.at(use.moment == Moment::peak ? Holders::peak : Holders::moment, i);
    if (held.bytes > 0) pool.rows.push_back({holder.name, holder.site, held});
    pool.held = saturating_add(pool.held, held.bytes);
  }
  std::ranges::stable_sort(pool.rows, std::greater(), [](const MemoryRow& row) { return row.held.bytes; });
  return pool;
}

MemoryUse MemoryMeter::result() {
  const std::vector<DeviceMemory> devices = finish();
  settle_failure(nullptr);
  MemoryUse use{.model = &trace_.model(),
                .by = question_.by,
                .moment = question_.moment.value_or(failure_ ? Moment::failure : Moment::peak),
                .from = trace_.filter().from,
                .until = std::max(latest(), trace_.filter().from),
                .failure = failure_,
                .failures = failures_};
  for (const model::Process& process : trace_.model().processes)
    use.until = std::max(use.until, std::min(process.end, trace_.filter().until));
  for (DeviceMemory totals : devices) {
    Account& account = accounts_.at(totals.device->index);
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
