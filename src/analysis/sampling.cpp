#include "analysis/sampling.hpp"

#include <algorithm>
#include <cmath>

namespace clprof::analysis {
namespace {

Time to_time(double nanoseconds) {
  return std::llround(std::min(nanoseconds, static_cast<double>(model::kLongestRun)));
}

// What none of n draws has shown happens to at most this many in n, with a chance of 97.5%.
constexpr double kUnseen = 3.7;

// Up to any cap, the draws speak for the untimed commands. Past it, only the room that they had does.
double most_time(const Draws& draws, double scatter, const Room& room) {
  const auto untimed = static_cast<double>(draws.untimed), drawn = static_cast<double>(draws.timed.count);
  double most = room.total();
  for (double cap = std::max<double>(static_cast<double>(draws.longest), 1), beyond = 1; beyond > 0;
       cap *= 2) {
    beyond = room.beyond(cap);
    const double each =
        std::min(draws.timed.mean + scatter + kUnseen * (cap - draws.timed.mean) / drawn, cap);
    most = std::min(most, untimed * each + beyond);
  }
  return most;
}

}  // namespace

void Draws::add(const model::Command& command) {
  untimed += command.status == model::Status::untimed;
  if (command.status != model::Status::ok) return;
  timed.add(static_cast<double>(command.duration));
  longest = std::max(longest, command.duration);
}

void Draws::add(const model::Overwritten& totals) {
  untimed += totals.left_out();
  const uint64_t count = totals.count(model::Status::ok);
  if (count == 0) return;
  const double mean = static_cast<double>(totals.time) / static_cast<double>(count);
  timed.add(Moments{count, mean, std::max(totals.squares - mean * static_cast<double>(totals.time), 0.0)});
  longest = std::max(longest, totals.most);
}

Time Estimate::time() const { return to_time(total); }
Time Estimate::below() const { return to_time(total - low); }
Time Estimate::above() const { return to_time(high - total); }

Estimate& Estimate::operator+=(const Estimate& other) {
  return *this = {commands + other.commands, total + other.total, low + other.low, high + other.high};
}

void UntimedWork::add(const model::Command& command) {
  const model::Site& site = *command.site;
  Family& family = *family_of_site_.get(
      site, [&] { return &families_.try_emplace(site.family->index, Family{site.family}).first->second; });
  if (site.sampled) family.draws.add(command);
  if (command.status == model::Status::ok) family.latest = command.duration;
  if (lost_the_draw(command)) rooms_.untimed(command, family.room);
}

void UntimedWork::overwritten(const model::Overwritten& totals) {
  const model::Site& site = *totals.site;
  if (!site.family || !site.queue) return;
  Family& family = families_.try_emplace(site.family->index, Family{site.family}).first->second;
  if (site.sampled) family.draws.add(totals);
  if (const uint64_t count = totals.count(model::Status::ok))
    family.latest = totals.time / static_cast<Time>(count);
  if (totals.left_out() != 0) rooms_.overwritten(*site.queue, family.room);
}

Estimate UntimedWork::estimate(const model::Site& site, const Draws& part) {
  if (part.untimed == 0) return {};
  rooms_.finish();
  const Family& family = families_.at(site.index);
  // With no draw at all, the last of the first launches is the most like those that follow.
  const double usual =
      family.draws.timed.count != 0 ? family.draws.timed.mean : static_cast<double>(family.latest);
  const double mean = part.timed.count != 0 ? part.timed.mean : usual;
  const auto untimed = static_cast<double>(part.untimed), drawn = static_cast<double>(part.timed.count);
  const double room = family.room.total();
  Estimate result{part.untimed, std::min(untimed * mean, room), 0, room};
  if (part.timed.count < 2 || mean == 0) return result;

  const double scatter =
      student_t(0.05, part.timed.count - 1) * std::sqrt(part.timed.variance() * (1 / drawn + 1 / untimed));
  result.low = result.total * std::max(1 - scatter / mean - kUnseen / drawn, 0.0);
  result.high = std::max(most_time(part, scatter, family.room), result.total);
  return result;
}

void UntimedWork::narrow(Estimate& sum, std::span<const model::Site* const> families) {
  if (least_on_.empty())
    each([this](const model::Site& site, const Estimate& whole) { least_on_[site.queue] += whole.low; });
  std::set<const model::Queue*> queues;
  double room = 0;
  for (const model::Site* site : families) {
    if (queues.insert(site->queue).second) room += rooms_.room_on(*site->queue) - least_on_[site->queue];
    room += estimate(*site, families_.at(site->index).draws).low;
  }
  sum.high = std::max(std::min(sum.high, room), sum.total);
}

}  // namespace clprof::analysis
