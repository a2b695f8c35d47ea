#include "analysis/replay/edges/sleeps.hpp"

#include <cmath>
#include <cstring>

#include "symbols/attribution.hpp"

namespace clprof::analysis {
namespace {

using log::Sleep;

constexpr size_t kMostPlaces = 10'000, kMostSamples = 1024;

bool is_in_call(const model::HostSample& sample, const char* word) {
  return sample.stack->library_call && strcasestr(sample.stack->library_call->c_str(), word) != nullptr;
}

bool is_in_queue(const model::HostSample& sample) {
  return is_in_call(sample, "queue.get") || is_in_call(sample, "queue.put");
}

// Under gVisor, and in other profilers' traces, the call's name is all that there is to go by.
Sleep sleep_of(const model::HostSample& sample) {
  if (sample.state != model::ThreadState::blocked || !sample.stack->innermost ||
      symbols::is_in_backward_pass(*sample.stack))
    return Sleep::by_itself;
  if (const Sleep told = sample.stack->innermost->sleep; told != Sleep::unknown) return told;
  return is_in_queue(sample) || is_in_call(sample, "wait") ? Sleep::on_lock : Sleep::by_itself;
}

}  // namespace

void Sleeps::take_own(const model::HostSample& sample) {
  if (looks_.size() >= kMostSamples) forget_before(looks_[kMostSamples / 2]);
  if (looks_.size() >= kMostSamples) return;
  looks_.push_back(sample.start);
  if (sample.still_until > sample.start) looks_.push_back(sample.still_until);
}

// A helper that sleeps on a timer or a disk is at work too. A driver's threads have no frame of the user's.
void Sleeps::take_helper(const model::HostSample& sample) {
  if (!sample.stack->users_frame() || sleep_of(sample) != Sleep::by_itself) return;
  if (working_.size() == kMostSamples) forget_before(working_[kMostSamples / 2].start);
  if (working_.size() < kMostSamples) working_.push_back(sample);
}

void Sleeps::forget_before(Time time) {
  std::erase_if(looks_, [&](Time each) { return each < time; });
  std::erase_if(working_, [&](const model::HostSample& each) { return each.end <= time; });
}

// Between two looks the samples do not tell when a thread moved on, and the threads of a hand-over move
// together. So they are compared only at the instants of looks.
Sleeps::Load Sleeps::load_in(Time from, Time until, auto&& on_helper) const {
  Load load;
  for (const Time look : looks_) {
    if (look < from || look >= until) continue;
    ++load.looks;
    for (const model::HostSample& each : working_) {
      if (look < each.start || look >= each.end) continue;
      ++load.work;
      on_helper(each);
    }
  }
  return load;
}

Sleeps::Load Sleeps::load_in(Time from, Time until) const {
  return load_in(from, until, [](const model::HostSample&) {});
}

Sleeps::Wait Sleeps::add(const model::Site* after, const model::Site* next,
                         std::span<const model::HostSample> samples, Time from, Time until) {
  // Less than this may be a lock that is only contended.
  constexpr double kLeastShare = 0.2;
  if (between_.size() == kMostPlaces) between_.clear();
  Stretch& stretch = between_[{after, next}];
  for (const model::HostSample& each : samples) {
    const auto weight = static_cast<double>(each.weight_in(from, until));
    const Sleep sleep = sleep_of(each);
    stretch.all += weight;
    stretch.on_lock += sleep == Sleep::on_lock ? weight : 0;
    stretch.on_process += sleep == Sleep::on_process ? weight : 0;
    stretch.on_queue += sleep != Sleep::by_itself && is_in_queue(each) ? weight : 0;
  }
  stretch.load += load_in(from, until);
  const double asleep = stretch.on_lock + stretch.on_process;
  if (asleep <= stretch.all * kLeastShare) return {};
  Wait wait{asleep / stretch.all, stretch.on_lock / stretch.all};
  // A helper that slept right through the end of the wait, as a heartbeat does, cannot have ended it.
  constexpr Time kFewLooks = 50'000'000;
  stretch.hand_overs += std::ranges::any_of(working_, [&](const model::HostSample& each) {
    return std::abs(each.still_until - until) < kFewLooks;
  });
  if (stretch.waits++ == 0) stretch.pace = std::make_shared<Pace>();
  wait.pace = stretch.pace;
  wait.job = &stretch.job;
  if (stretch.on_lock > stretch.on_process && stretch.load.mean() > wait.share / 2 &&
      stretch.hand_overs > stretch.waits / 2) {
    wait.waker = Waker::helper;
    wait.job = &of_helper;
    load_in_wait_ = stretch.load.mean();
    // Until now, it was not known how many helpers the wait needs.
    if (stretch.waits == 1 && is_idle(outside_all_waits_)) of_helper = {.is_on_request = true};
  } else if (stretch.on_queue > asleep / 2) {
    wait.waker = Waker::queue;
  }
  if (wait.job->slot) wait.pace->add(from - wait.job->start, until - from);
  return wait;
}

void Sleeps::add_helpers_work(RunningTotals& totals, Time from, Time until) const {
  const Time weight = (until - from) / std::max<Time>(std::lround(load_in(from, until).looks), 1);
  load_in(from, until, [&](const model::HostSample& each) {
    totals.add(Seen{each.stack, each.ranges, each.state, weight, 1});
  });
}

bool Sleeps::is_helper_idle(const model::Site* site, Time from, Time until) {
  // Until a place has so many, it is taken to be like the others.
  constexpr double kEnoughLooks = 4, kRecentLooks = 8;
  if (outside_waits_.size() == kMostPlaces) outside_waits_.clear();
  Load& here = outside_waits_[site];
  const Load load = load_in(from, until);
  // A helper may have been idle through a long start-up.
  for (Load* each : {&here, &outside_all_waits_}) {
    *each += load;
    if (each->looks > kRecentLooks) *each = {kRecentLooks, kRecentLooks * each->mean()};
  }
  return is_idle(here.looks >= kEnoughLooks ? here : outside_all_waits_);
}

// Many helpers vary more than one does.
bool Sleeps::is_idle(const Load& load) const {
  return load.looks != 0 &&
         load.mean() < load_in_wait_ - std::max(std::min(load_in_wait_, 1.0) / 2, load_in_wait_ / 4);
}

}  // namespace clprof::analysis
