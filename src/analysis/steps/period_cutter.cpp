#include "analysis/steps/period_cutter.hpp"

#include <utility>

#include "analysis/steps/loops.hpp"

namespace clprof::analysis {

Symbol PeriodCutter::Alphabet::of(const model::Site& site) {
  return of_site_.get(site, [&] {
    const auto key = std::tuple(site.kind, site.name, tells_ == Tells::lines ? site.statement() : "",
                                tells_ == Tells::stacks ? site.unskipped_frame : nullptr,
                                tells_ == Tells::stacks ? site.module : nullptr);
    return symbols_.try_emplace(key, make_symbol(symbols_.size(), site.kind == model::Kind::kernel))
        .first->second;
  });
}

std::vector<Symbol> PeriodCutter::Alphabet::spell(const std::deque<Launch>& launches) {
  std::vector<Symbol> symbols;
  symbols.reserve(launches.size());
  for (const Launch& launch : launches) symbols.push_back(of(*launch.site));
  return symbols;
}

void PeriodCutter::add(const Launch& launch) {
  if (has_searched_) return follow(launch);
  held_.push_back(launch);
  if (held_.size() == kLaunchesSearched) search(false);
}

size_t PeriodCutter::finish(bool is_whole) {
  if (!has_searched_) search(is_whole);
  if (!period_ && !core_) return 0;
  const size_t length = core_ ? core_->length() : period_->length;
  if (!core_) table_.expect_launches(length);
  if (3 * (core_ ? core_->found() : members_in_step_) <= 2 * length) table_.abandon();
  return length;
}

// Lines tell apart two uses of a kernel in a step. Names alone see one loop where it is written out twice.
void PeriodCutter::search(bool is_whole) {
  // Names alone always fit a little better, as set-up uses the loop's kernels too.
  constexpr double kSetUpFit = 0.2;
  has_searched_ = true;
  for (const Alphabet::Tells tells : {Alphabet::Tells::lines, Alphabet::Tells::names}) {
    Alphabet alphabet(tells);
    std::optional<Period> found = find_period(alphabet.spell(held_), is_whole);
    if (!found || (period_ && found->fit <= period_->fit + kSetUpFit)) continue;
    period_ = std::move(found);
    alphabet_ = std::move(alphabet);
    if (period_->fit + kSetUpFit >= 1) break;
  }
  search_for_core();
  for (const Launch& launch : std::exchange(held_, {})) follow(launch);
}

// A rare extra launch makes several steps look like one.
void PeriodCutter::search_for_core() {
  Alphabet stacks(Alphabet::Tells::stacks);
  std::optional<Core> core = find_core(stacks.spell(held_));
  if (!core) return;
  const bool is_inner = period_ && core->steps > period_->steps + 2;
  const bool fits_better = period_ && core->has_extras && core->steps >= period_->steps;
  if (is_inner ? are_stages(*core, stacks) : period_ && !fits_better) return;
  core_.emplace(std::move(*core));
  alphabet_ = std::move(stacks);
}

// The core's repeats are the stages of one step if other launches both open and close it, or if the source
// has them in a loop of their own. With no source, they are if the other launches take longer.
bool PeriodCutter::are_stages(const Core& core, Alphabet& stacks) {
  std::unordered_set<Symbol> in_core;
  std::unordered_set<const model::Site*> core_sites, extra_sites;
  double core_time = 0, extra_time = 0;
  for (const Launch& launch : held_) {
    const Symbol symbol = alphabet_.of(*launch.site);
    const bool is_core = core.counts.contains(stacks.of(*launch.site));
    if (is_core) in_core.insert(symbol);
    if (!is_core && !period_->members.contains(symbol)) continue;
    (is_core ? core_sites : extra_sites).insert(launch.site);
    (is_core ? core_time : extra_time) += static_cast<double>(launch.duration);
  }
  if (!in_core.contains(period_->opening) && !in_core.contains(period_->closing)) return true;

  uint32_t core_loops = UINT32_MAX, extra_loops = 0;
  std::unordered_set<const model::Frame*> core_lines;
  for (const model::Site* site : core_sites) {
    core_loops = std::min(core_loops, loops_around(*site));
    core_lines.insert(site->unskipped_frame);
  }
  // An inner loop may also launch each stage in turn, from one line.
  for (const model::Site* site : extra_sites) {
    const uint32_t loops = loops_around(*site);
    const bool is_in_turn =
        loops > 1 && !site->unskipped_library_frame && core_lines.contains(site->unskipped_frame);
    extra_loops = std::max(extra_loops, loops - is_in_turn);
  }
  return core_loops != 0 ? extra_loops < core_loops : extra_time > std::max(core_time, 0.0);
}

bool PeriodCutter::begins_period(Symbol symbol) {
  const uint64_t index = index_++;
  const bool is_anchor = pair_of(std::exchange(previous_, symbol), symbol) == period_->anchor && index != 0;
  // A short step ends early, at the next one's anchor.
  const bool ends_early = is_anchor && boundary_ >= index && boundary_ != kNever;
  if (is_anchor) boundary_ = index + period_->delay;
  return index >= period_->first && (index == period_->first || ends_early || index == boundary_);
}

void PeriodCutter::follow(const Launch& launch) {
  if (!period_ && !core_) return table_.add(launch);
  const Symbol symbol = alphabet_.of(*launch.site);
  bool was_whole = core_ ? core_->found() == core_->length() : table_.launches_in_step() == period_->length;
  if (core_ ? core_->begins_step(symbol) : begins_period(symbol)) {
    table_.begin_at(launch);
    members_in_step_ = 0;
    was_whole = false;
  }
  // If this step is the last, what follows comes after the loop.
  if (was_whole) table_.suspend();
  if (!core_ && members_in_step_ < period_->length) members_in_step_ += period_->members.contains(symbol);
  table_.add(launch);
}

}  // namespace clprof::analysis
