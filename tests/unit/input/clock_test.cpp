#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "input/clprof/clocks/placement.hpp"

namespace clprof::input {
namespace {

struct Scene {
  std::function<uint64_t(Time)> device_clock;
  Time latest_stamp = 1'500;  // after the call's start; a call takes 2 us
  Time period = 1'000'000;
  Time duration = 300'000;
};

struct Outcome {
  ClockFit fit;
  Time worst_error = 0;
};

// Checks what must hold for any clock, and measures the rest.
Outcome play(const Scene& scene) {
  struct Sample {
    Command command;
    log::DeviceTimes times;
    Time true_start;
  };
  std::mt19937_64 random(4);
  std::vector<Sample> samples;
  ClockSamples bounds;
  Time busy_until = 0;
  for (Time called = 1'000'000; samples.size() < 5000; called += scene.period) {
    const Time queued = called + 100 + static_cast<Time>(random() % scene.latest_stamp);
    const Time start = std::max(queued + 5'000, busy_until);
    busy_until = start + scene.duration;
    const auto& clock = scene.device_clock;
    samples.push_back({{.call_start = called, .call_end = called + 2'000},
                       {clock(queued), clock(queued), clock(start), clock(busy_until)},
                       start});
    bounds.add(called, called + 2'000, clock(queued));
  }
  Outcome outcome{bounds.fit()};
  QueuePlacer placer;
  Time last_end = 0;
  for (auto& [command, times, true_start] : samples) {
    placer.place(command, times, outcome.fit);
    EXPECT_GE(command.start, command.call_start);
    EXPECT_GE(command.start, last_end);
    EXPECT_EQ(command.duration, times.end - times.start);
    last_end = command.end();
    outcome.worst_error = std::max(outcome.worst_error, std::abs(command.start - true_start));
  }
  return outcome;
}

TEST(Clock, AnyOffset) {
  for (const uint64_t offset : {0ULL, 1'700'000'000'000'000'000ULL, 0xf000'0000'0000'0000ULL}) {
    const auto [fit, error] = play({[=](Time time) { return time + offset; }});
    EXPECT_EQ(fit.drift(), 0);
    EXPECT_LE(error, fit.error());
    EXPECT_LT(fit.error(), 500);
  }
}

TEST(Clock, DriftInEitherDirection) {
  for (const double drift : {50e-6, -200e-6, 0.01}) {
    const auto [fit, error] = play({[=](Time time) { return 777 + time + static_cast<Time>(time * drift); }});
    EXPECT_NEAR(fit.drift(), drift, std::abs(drift) * 0.02);
    EXPECT_LT(error, 1'500);
  }
}

TEST(Clock, DriftAppliesAcrossALongBacklog) {
  const Scene scene{.device_clock = [](Time time) { return time - time / 10'000; }, .duration = 3'000'000};
  EXPECT_LT(play(scene).worst_error, 5'000);
}

TEST(Clock, AFastClockInventsNoOverlapOnABusyQueue) {
  const Scene scene{.device_clock = [](Time time) { return time + time / 1'000; }, .duration = 1'000'000};
  EXPECT_NEAR(play(scene).fit.drift(), 1e-3, 1e-5);
}

TEST(Clock, AStepInEitherDirection) {
  constexpr Time kWhen = 2'000'700'000, kHour = 3'600'000'000'000;
  for (const Time step : {kHour, -kHour, Time{20'000'000}}) {
    const auto [fit, error] = play({[=](Time time) { return 2 * kHour + time + (time > kWhen ? step : 0); }});
    EXPECT_GT(fit.segments(), 1);
    EXPECT_LT(error, 3'000);
  }
}

TEST(Clock, ADriverThatStampsAfterTheCall) {
  const auto [fit, error] =
      play({.device_clock = [](Time time) { return time + 999; }, .latest_stamp = 200'000});
  EXPECT_FALSE(fit.stamps_in_call());
  EXPECT_LT(fit.error(), 0);
  EXPECT_LT(error, 2'000);
}

TEST(Clock, AStuckTimerKeepsCommandsAtTheirCalls) {
  EXPECT_LT(play({[](Time) { return 5; }}).worst_error, 10'000);
}

TEST(Clock, ImpossibleTimes) {
  EXPECT_TRUE(log::are_possible({1, 2, 3, 3}, 0));
  EXPECT_TRUE(log::are_possible({0, 0, 3, 4}, 0));
  EXPECT_TRUE(log::are_possible({1, 9, 3, 4}, 0));
  EXPECT_FALSE(log::are_possible({0, 0, 0, 0}, 0));
  EXPECT_FALSE(log::are_possible({1, 2, 4, 3}, 0));
  EXPECT_FALSE(log::are_possible({1, 2, 3, UINT64_MAX}, 0));
}

}  // namespace
}  // namespace clprof::input
