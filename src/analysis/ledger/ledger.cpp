#include "analysis/ledger/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace clprof::analysis {
namespace {

// Past so many, a new combination of lines is booked under its cause alone.
constexpr size_t kMostOpenParts = 20'000;

std::string at(const Place* place) { return place ? place->at() : ""; }

// "line 40" where the file has just been named.
std::string beside(const Place& place, const Place* named) {
  const bool is_same_file =
      named && !named->source.empty() && !place.source.empty() && named->frame->file == place.frame->file;
  return is_same_file ? fmt::format("line {}", place.frame->line) : place.label;
}

std::string around(const Part& part) {
  if (!part.next || part.next == part.place) return "";
  const std::string next = beside(*part.next, part.place);
  if (!part.after || part.after == part.next) return ", before " + next;
  return fmt::format(", between {} and {}", beside(*part.after, part.place), next);
}

void keep_if_alike(const model::Site*& kept, const model::Site* other) {
  if (kept && (kept->name != other->name || (kept->kind != model::Kind::kernel && kept->call != other->call)))
    kept = nullptr;
}

std::string describe_dependency(const Part& part, const std::string& waiting) {
  if (!part.after) return "events awaited by " + waiting;
  const std::string line = part.after->source.empty() ? "" : " at " + beside(*part.after, part.place);
  return fmt::format("{} {} for {}{}", waiting, part.site ? "waits" : "wait",
                     part.awaited ? short_name(*part.awaited) : "commands", line);
}

std::string inside(const model::Site* wait) {
  const std::optional<HiddenWait> hidden = wait ? hidden_wait(*wait) : std::nullopt;
  return hidden ? ", inside " + hidden->library : "";
}

std::string describe_host(const Part& part) {
  if (part.is_before_first_call) return "host code before the first GPU call";
  if (part.site && part.site->kind == model::Kind::range) return "the DataLoader" + at(part.place);
  if (!part.place) return part.after ? "host code after " + part.after->label : "host code";
  if (!part.after) return "host code before " + part.place->label;
  if (part.after == part.place) return "host code between launches of " + part.place->label;
  return fmt::format("host code between {} and {}", part.after->label, beside(*part.place, part.after));
}

}  // namespace

std::string Part::describe() const {
  if (is_remainder) return "on other lines";
  const auto named = [&](const char* otherwise) {
    return (site ? short_name(*site) : otherwise) + at(place);
  };

  switch (cause) {
    case Cause::kernel: return named("kernels");
    case Cause::transfer: return named("copies and fills");
    case Cause::launch_latency: return "from launch to start of " + named("commands");
    case Cause::dependency: return describe_dependency(*this, named("commands"));
    case Cause::host: return describe_host(*this);
    case Cause::build: return named("builds") + around(*this);
    case Cause::allocation: return named("allocations") + around(*this);
    case Cause::blocking_call: return "still in " + named("waits") + inside(site) + around(*this);
    case Cause::communication: return named("exchanges with other ranks");
    case Cause::profiler: return "clprof's own work";
    case Cause::stopped: return "the process was suspended";
    case Cause::unknown: break;
  }
  return place ? "the log lacks times for " + named("commands") : "the log does not show what went on";
}

Time DeviceLedger::wall(Phase phase) const {
  const auto& times = totals[static_cast<size_t>(phase)];
  return std::accumulate(times.begin(), times.end(), Time{0});
}

Time DeviceLedger::wall() const {
  return wall(Phase::start_up) + wall(Phase::steady) + wall(Phase::wind_down);
}

Time DeviceLedger::busy() const {
  return busy(Phase::start_up) + busy(Phase::steady) + busy(Phase::wind_down);
}

Bookkeeper::OpenPart& Bookkeeper::part_for(Phase phase, const Reason& reason) {
  const Place *const place = places_.of(reason.site), *const after = places_.of(reason.after),
                     *const next = places_.of(reason.next);
  const auto number = [](const Place* each) { return each ? static_cast<uint32_t>(each->index) : 0; };
  Key key{static_cast<uint32_t>(phase) << 8 | static_cast<uint32_t>(reason.cause), number(place),
          number(after), number(next)};
  if (reason.is_before_first_call) key[0] |= 1 << 16;
  if (const auto known = part_of_key_.find(key); known != part_of_key_.end())
    return parts_[known->second].second;

  Part part{.cause = reason.cause,
            .phase = phase,
            .place = place,
            .after = after,
            .next = next,
            .site = reason.site,
            .awaited = reason.cause == Cause::dependency ? reason.after : nullptr,
            .is_before_first_call = reason.is_before_first_call};
  if (parts_.size() >= kMostOpenParts) {
    part = {.cause = reason.cause, .phase = phase, .is_remainder = true};
    key = {key[0], UINT32_MAX};
  }
  const auto [entry, is_new] = part_of_key_.try_emplace(key, parts_.size());
  if (is_new) parts_.emplace_back(key, OpenPart{part});
  return parts_[entry->second].second;
}

void Bookkeeper::interval(const Interval& interval) {
  const Reason& reason = interval.reason;
  for (const Phase phase : kPhases) {
    const auto index = static_cast<size_t>(phase);
    const Time first = std::max(interval.from, ledger_.phase_bounds[index]);
    const Time last = std::min(interval.until, ledger_.phase_bounds[index + 1]);
    const Time time = first < last ? calendar_.recorded(first, last) : 0;
    if (time == 0) continue;
    OpenPart& part = part_for(phase, reason);
    if (first == interval.from) part.seen.add(interval.seen);
    part.time += time;
    part.count += std::exchange(part.last_began, interval.began) != interval.began;
    keep_if_alike(part.site, reason.site);
    keep_if_alike(part.awaited, reason.after);
    ledger_.totals[index][static_cast<size_t>(reason.cause)] += time;
  }
}

DeviceLedger Bookkeeper::finish(size_t most_parts) {
  std::vector<std::pair<Key, OpenPart>> all = std::move(parts_);
  std::ranges::sort(all, {}, [](const auto& each) { return std::pair(-each.second.time, each.first); });
  std::array<size_t, kPhases.size()> kept{};
  std::map<std::pair<Phase, Cause>, Part> remainders;
  for (const auto& [key, part] : all) {
    if (!part.is_remainder && kept[static_cast<size_t>(part.phase)]++ < most_parts) {
      // Sampling may have begun at any time before the first call.
      const Time sampled = part.is_before_first_call ? std::min(part.time, part.seen.weight()) : part.time;
      ledger_.parts.emplace_back(static_cast<const Part&>(part)).running = part.seen.split(sampled, places_);
      continue;
    }
    Part& rest = remainders[{part.phase, part.cause}];
    rest = {part.cause, part.phase, rest.time + part.time, rest.count + part.count};
    rest.is_remainder = true;
  }
  for (const auto& [key, rest] : remainders) ledger_.parts.push_back(rest);
  std::ranges::stable_sort(ledger_.parts, std::greater(), &Part::time);
  return std::move(ledger_);
}

}  // namespace clprof::analysis
