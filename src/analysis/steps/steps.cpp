#include "analysis/steps/steps.hpp"

#include <fmt/core.h>

#include <map>

#include "analysis/steps/period.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

using model::Kind;
using model::kNoTime;
using model::Site;

std::string launches(uint64_t count) { return format_count(count) + (count == 1 ? " launch" : " launches"); }

class Alphabet {
 public:
  explicit Alphabet(bool tells_lines_apart) : tells_lines_apart_(tells_lines_apart) {}

  Symbol of(const Site& site) {
    return of_site_.get(site, [&] {
      const auto key = std::tuple(site.kind, site.name, tells_lines_apart_ ? site.source_line() : "");
      return symbols_.try_emplace(key, make_symbol(symbols_.size(), site.kind == Kind::kernel)).first->second;
    });
  }

 private:
  bool tells_lines_apart_;
  std::map<std::tuple<Kind, const std::string*, std::string>, Symbol> symbols_;
  model::PerIndex<Symbol> of_site_;
};

// Holds back the first launches to find the period in them, and then follows it.
class PeriodCutter {
 public:
  explicit PeriodCutter(StepTable& table) : table_(table) {}

  void add(const Launch& launch) {
    if (has_searched_) return follow(launch);
    held_.push_back(launch);
    if (held_.size() == StepFinder::kLaunchesSearched) search(false);
  }

  // The length of the usual step, or zero.
  size_t finish(bool is_whole) {
    if (!has_searched_) search(is_whole);
    if (!period_) return 0;
    table_.expect_launches(period_->length);
    if (3 * members_in_step_ <= 2 * period_->length) table_.abandon();
    return period_->length;
  }

 private:
  // Lines tell apart two uses of a kernel in a step. Names alone see one loop where it is written out twice.
  void search(bool is_whole) {
    has_searched_ = true;
    for (const bool tells_lines_apart : {true, false}) {
      Alphabet alphabet(tells_lines_apart);
      std::vector<Symbol> symbols;
      symbols.reserve(held_.size());
      for (const Launch& launch : held_) symbols.push_back(alphabet.of(*launch.site));
      std::optional<Period> found = find_period(symbols, is_whole);
      if (!found || (period_ && found->fit <= period_->fit + kSetUpFit)) continue;
      period_ = std::move(found);
      alphabet_ = std::move(alphabet);
      if (period_->fit + kSetUpFit >= 1) break;
    }
    for (const Launch& launch : std::exchange(held_, {})) follow(launch);
  }

  void follow(const Launch& launch) {
    if (!period_) return table_.add(launch);
    const Symbol symbol = alphabet_.of(*launch.site);
    const bool is_anchor = index_ != 0 && pair_of(previous_, symbol) == period_->anchor;
    // A short step ends early, at the next one's anchor.
    bool begins = index_ == period_->first || (is_anchor && boundary_ >= index_ && boundary_ != kNever);
    if (is_anchor) boundary_ = index_ + period_->delay;
    begins |= index_ == boundary_;
    if (begins && index_ >= period_->first) {
      table_.resume();
      table_.begin(index_ == period_->first ? launch.called : 0);
      members_in_step_ = 0;
    }
    // If this step is the last, what exceeds the usual length comes after the loop.
    if (table_.launches_in_step() == period_->length) table_.suspend();
    if (members_in_step_ < period_->length) members_in_step_ += period_->members.contains(symbol);
    table_.add(launch);
    previous_ = symbol;
    ++index_;
  }

  static constexpr uint64_t kNever = UINT64_MAX;
  // Names alone always fit a little better, as set-up uses the loop's kernels too.
  static constexpr double kSetUpFit = 0.2;

  StepTable& table_;
  std::deque<Launch> held_;
  bool has_searched_ = false;
  std::optional<Period> period_;
  Alphabet alphabet_{true};
  uint64_t index_ = 0;
  uint64_t boundary_ = kNever;
  Symbol previous_ = 0;
  size_t members_in_step_ = 0;
};

}  // namespace

void StepFinder::command(const model::Command& command) {
  const bool is_timed = command.status == model::Status::ok;
  if (!is_timed && command.call_start == kNoTime) return;
  ProcessTally& process = processes_.get(*command.site->process);
  ++process.commands;
  process.on_line += !hint_.line.empty() && matches_hint(*command.site);
  process.is_sampled |= command.site->sampled;
  const Time called = command.call_start != kNoTime ? command.call_start : command.start;
  launches_.add({.site = command.site,
                 .called = called,
                 .end = is_timed ? command.end() : called,
                 .duration = is_timed ? command.duration : -1,
                 .bytes = command.shape.bytes});
}

void StepFinder::host_call(const model::HostCall& call) {
  if (call.site->kind == Kind::range && call.end != kNoTime && matches_hint(*call.site))
    launches_.add({.site = call.site, .called = call.start, .end = call.end});
}

bool StepFinder::matches_hint(const Site& site) {
  return matches_.get(site, [&] {
    if (site.kind == Kind::range) return !hint_.range.empty() && matches_glob(hint_.range, *site.name);
    if (!hint_.kernel.empty()) {
      return matches_glob(hint_.kernel, *site.name) ||
             matches_glob(hint_.kernel, symbols::shorten(*site.name));
    }
    for (const model::Frame* frame = site.stack; frame && !hint_.line.empty(); frame = frame->caller) {
      if (("/" + frame->source()).ends_with("/" + hint_.line)) return true;
    }
    return false;
  });
}

const model::Process* StepFinder::main_process() {
  const auto weight = [&](const model::Process& process) {
    return std::pair(processes_.get(process).commands, ~process.rank.value_or(0));
  };
  const auto& all = trace_.model().processes;
  const auto most = std::ranges::max_element(all, {}, weight);
  return most != all.end() && processes_.get(*most).commands != 0 ? &*most : nullptr;
}

void StepFinder::drain(const model::Process& process, auto&& visit) {
  const bool is_sampled = processes_.get(process).is_sampled;
  launches_.drain([&](Launch launch) {
    if (launch.site->process != &process) return;
    if (is_sampled && launch.site->kind != Kind::range) launch.end = launch.called;
    visit(launch);
  });
}

std::string StepFinder::cut_at_ranges(const model::Process& process, StepTable& table) {
  Time open_until = -1;
  drain(process, [&](const Launch& launch) {
    if (launch.site->kind != Kind::range) {
      if (launch.called > open_until) table.suspend();
      table.add(launch);
    } else if (launch.called >= open_until) {
      table.begin(launch.called);
      table.extend(open_until = launch.end);
    }
  });
  return fmt::format(fmt::runtime(table.has_begun() ? "one for each range '{}'" : "no range matches '{}'"),
                     hint_.range);
}

// A line may launch many commands in a row. If the loop has no others, a step begins when the first comes
// round.
std::string StepFinder::cut_at_launches(const model::Process& process, StepTable& table) {
  const bool is_by_line = hint_.kernel.empty();
  const Site* opener = nullptr;
  const ProcessTally& tally = processes_.get(process);
  const bool is_whole_loop = 10 * tally.on_line >= 9 * tally.commands;
  bool was_on_line = false;
  uint64_t last_length = 0;
  drain(process, [&](const Launch& launch) {
    const bool matches = matches_hint(*launch.site);
    if (matches && !opener) opener = launch.site;

    const bool comes_round =
        matches && is_whole_loop && launch.site->name == opener->name && launch.site->stack == opener->stack;
    if (matches && (!is_by_line || !was_on_line || comes_round)) {
      table.resume();
      last_length = table.launches_in_step();
      table.begin(table.has_begun() ? 0 : launch.called);
    }
    was_on_line = matches;
    if (last_length != 0 && table.launches_in_step() == last_length) table.suspend();
    table.add(launch);
  });
  if (!opener) {
    return is_by_line ? fmt::format("nothing was launched from {}", hint_.line)
                      : fmt::format("no kernel matches '{}'", hint_.kernel);
  }
  return is_by_line ? fmt::format("one for each pass through {}", hint_.line)
                    : fmt::format("one for each launch of '{}'", hint_.kernel);
}

std::string StepFinder::cut_by_period(const model::Process& process, StepTable& table) {
  PeriodCutter cutter(table);
  drain(process, [&](const Launch& launch) { cutter.add(launch); });
  const bool ran_to_its_end = std::ranges::any_of(trace_.reports(), [&](const model::InputReport* report) {
    return report->process == &process && report->ended && report->dropped == 0;
  });
  const size_t length = cutter.finish(ran_to_its_end && trace_.filter().until == kNoTime);
  if (length != 0) return fmt::format("inferred from a period of {}", launches(length));
  return processes_.get(process).commands <= kLaunchesSearched
             ? "the launches do not repeat"
             : fmt::format("the first {} do not repeat", launches(kLaunchesSearched));
}

Steps StepFinder::result(size_t most_rows) {
  const model::Process* const process = main_process();
  if (!process) return {.basis = "there are no commands"};
  const bool is_inferred = hint_.range.empty() && hint_.kernel.empty() && hint_.line.empty();
  StepTable table;
  std::string basis = is_inferred           ? cut_by_period(*process, table)
                      : hint_.range.empty() ? cut_at_launches(*process, table)
                                            : cut_at_ranges(*process, table);
  const auto& all = trace_.model().processes;
  if (std::ranges::count_if(all, [&](const auto& each) { return processes_.get(each).commands != 0; }) > 1) {
    basis += process->rank ? fmt::format(", in rank {}", *process->rank)
                           : fmt::format(", in pid {}", process->pid);
  }
  Steps steps = table.finish(most_rows);
  steps.basis = std::move(basis);
  steps.inferred = is_inferred && steps.count != 0;
  steps.on_host_clock = processes_.get(*process).is_sampled;
  return steps;
}

}  // namespace clprof::analysis
