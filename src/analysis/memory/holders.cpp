#include "analysis/memory/holders.hpp"

#include "support/units.hpp"

namespace clprof::analysis {

int64_t Floor::between(Time from, Time until) const {
  int64_t least = 0;
  for (const Bin& bin : bins_.bins()) {
    if (bin.time >= until) break;
    least = bin.time < from ? bin.last : std::min(least, bin.least);
  }
  return least;
}

void Holders::Bin::merge(Bin later) {
  if (later.top.bytes > top.bytes) top = std::move(later.top);
  last = std::move(later.last);
}

size_t Holders::index_of(const model::Model& model, const model::Site* site) {
  const auto [known, is_new] = by_site_.try_emplace(site);
  if (!is_new) return known->second;
  std::string name = site ? grouping_.key(model, {.site = site}) : "(allocated while not recording)";
  if (site && site->operators && name == "(no line)")
    name += " " + site->operators->substr(0, site->operators->find(model::kNesting));
  known->second = by_name_.try_emplace(name, holders_.size()).first->second;
  if (known->second == holders_.size()) holders_.push_back({std::move(name), site});
  return known->second;
}

void Holders::add(const model::Model& model, const MemoryChange& change) {
  if (open_ && !bins_.share_a_bin(open_->time, change.time)) close_bin();
  const size_t index = index_of(model, change.site);
  Holder& holder = holders_[index];
  holdings_.add(index, {change.bytes, change.count});
  total_ = saturating_add(total_, change.bytes);
  // The overwritten part has only its peaks, so what is shown over time begins after it.
  if (const Time detail_from = change.process->detail_from; detail_from != 0 && change.time <= detail_from) {
    holder.floor = floor_ = {};
    bins_ = {};
    open_.reset();
  }
  holder.floor.add(change.time, holdings_.now(index).bytes);
  floor_.add(change.time, total_);

  if (!open_ || total_ > open_->top.bytes || change.cause == MemoryChange::Cause::earlier) {
    if (!open_) open_ = {change.time};
    open_->top = {change.time, total_};
    set(top_of_bin);
  }
  open_->last = {change.time, total_};
}

void Holders::close_bin() {
  constexpr size_t kMostKept = 16;
  for (MemoryPoint* point : {&open_->top, &open_->last}) {
    std::vector<std::pair<size_t, int64_t>> held;
    for (size_t i = 0; i < holders_.size(); ++i) {
      const int64_t bytes = (point == &open_->top ? at(top_of_bin, i) : holdings_.now(i)).bytes;
      if (bytes > 0) held.emplace_back(i, bytes);
    }
    point->largest.resize(std::min(held.size(), kMostKept));
    std::ranges::partial_sort_copy(held, point->largest,
                                   [](const auto& a, const auto& b) { return a.second > b.second; });
  }
  bins_.add(*std::exchange(open_, std::nullopt));
}

std::vector<MemoryPoint> Holders::curve() {
  if (open_) close_bin();
  std::vector<MemoryPoint> points;
  for (const Bin& bin : bins_.bins()) {
    // The many releases of an exit are one step down.
    const bool is_passing =
        bin.top.time == bin.last.time && !points.empty() && bin.top.bytes <= points.back().bytes;
    points.push_back(is_passing ? bin.last : bin.top);
    if (bin.last.time != points.back().time || bin.last.bytes != points.back().bytes)
      points.push_back(bin.last);
  }
  return points;
}

}  // namespace clprof::analysis
