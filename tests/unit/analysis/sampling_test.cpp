#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "analysis/ranks.hpp"
#include "analysis/summary/busy_time.hpp"
#include "analysis/summary/groups.hpp"
#include "analysis/summary/timing_cost.hpp"
#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::analysis {
namespace {

using log::Kind;
namespace flag = log::site_flag;

constexpr uint64_t kFirstLaunches = 8;

// Records as the shim does, and knows what full timing would have found.
class SampledLog {
 public:
  SampledLog(uint64_t one_in, uint64_t seed, log::ProcessRecord process = {.pid = 7})
      : log(path(), process), one_in_(one_in), random_(seed) {}

  std::string path() const { return scratch / "a"; }

  size_t site(const std::string& name, Kind kind = Kind::kernel, log::Shape shape = {}) {
    const auto form = [&](uint8_t flags) {
      return log.define({.kind = kind, .name = log.string(name), .queue = 1, .flags = flags, .shape = shape});
    };
    sites_.push_back({form(0), form(flag::kSampled), form(flag::kSampled | flag::kUntimed)});
    return sites_.size() - 1;
  }

  void launch(size_t index, uint64_t duration) {
    Forms& site = sites_[index];
    const bool is_first = ++site.launches <= kFirstLaunches;
    if (is_first || random_() % one_in_ == 0) {
      log.command(is_first ? site.first : site.drawn, now, now, now + duration);
    } else {
      log.launch(site.untimed, now, now);
    }
    now += duration + 100;
    true_total += duration;
  }

  model::Trace& open(model::Filter filter = {}) {
    log.events.time(test::MadeUpLog::kStart + now);
    log.finish();
    return trace_.emplace(input::open_trace(std::vector{path()}, std::move(filter)));
  }

  std::vector<SummaryRow> rows(std::string_view by = "name", model::Filter filter = {}) {
    model::Trace& trace = open(std::move(filter));
    GroupTotals summary(trace.model(), *std::ranges::find(groupings(), by, &Grouping::name));
    trace.read({&summary});
    return summary.rows();
  }

  test::Scratch scratch;
  test::MadeUpLog log;
  uint64_t now = 1000;
  Time true_total = 0;

 private:
  struct Forms {
    uint32_t first, drawn, untimed;
    uint64_t launches = 0;
  };
  uint64_t one_in_;
  std::mt19937_64 random_;
  std::vector<Forms> sites_;
  std::optional<model::Trace> trace_;
};

struct Accuracy {
  double coverage = 0;
  double bias = 0;
  double width = 0;
};

// One kernel name at two sites, of which the second is ten times as slow, and launched a third as often.
Accuracy accuracy(uint64_t launches, const std::function<uint64_t(uint64_t, std::mt19937_64&)>& duration) {
  constexpr int kRuns = 200;
  Accuracy found;
  for (int seed = 0; seed < kRuns; ++seed) {
    SampledLog run(16, seed);
    std::mt19937_64 random(1000 + seed);
    const size_t small = run.site("k"), large = run.site("k", Kind::kernel, {.global = {10, 1, 1}});
    for (uint64_t i = 0; i < launches; ++i) {
      run.launch(small, duration(i, random));
      if (i % 3 == 0) run.launch(large, 10 * duration(i / 3, random));
    }
    const SummaryRow row = run.rows().at(0);
    EXPECT_EQ(row.calls, launches + (launches + 2) / 3);
    found.coverage +=
        (row.total - row.below <= run.true_total && run.true_total <= row.high()) / double{kRuns};
    found.bias += static_cast<double>(row.total - run.true_total) / run.true_total / kRuns;
    found.width += static_cast<double>(row.error()) / run.true_total / kRuns;
  }
  return found;
}

uint64_t varied(uint64_t, std::mt19937_64& random) { return 5000 + random() % 2000 + random() % 4000; }

TEST(Sampling, TheRangeHoldsWhateverTheShapeOfTheDurations) {
  using Shape = uint64_t (*)(uint64_t, std::mt19937_64&);
  const std::pair<const char*, Shape> shapes[] = {
      {"steady", varied},
      {"two-valued",
       [](uint64_t, std::mt19937_64& random) -> uint64_t { return random() % 50 == 0 ? 100'000 : 1000; }},
      {"rarely short",
       [](uint64_t, std::mt19937_64& random) -> uint64_t { return random() % 100 == 0 ? 10 : 1000; }},
      {"ramped", [](uint64_t i, std::mt19937_64&) -> uint64_t { return 100 * (1500 - i); }},
      {"heavy-tailed",
       [](uint64_t, std::mt19937_64& random) {
         return static_cast<uint64_t>(std::lognormal_distribution(8.0, 2.0)(random));
       }},
      {"rarely long",
       [](uint64_t i, std::mt19937_64&) -> uint64_t { return i % 700 == 699 ? 1'000'000 : 1000; }}};
  for (const auto& [name, shape] : shapes) EXPECT_GE(accuracy(1500, shape).coverage, 0.95) << name;
  const Accuracy found = accuracy(1500, varied);
  EXPECT_NEAR(found.bias, 0, 0.005);
  EXPECT_LT(found.width, 0.35);
}

TEST(Sampling, TheRangeNarrowsAsTheRunGrows) {
  SampledLog run(16, 1);
  std::mt19937_64 random(1);
  const size_t site = run.site("k");
  for (int i = 0; i < 200'000; ++i) {
    run.launch(site, varied(i, random));
    run.now += 20'000;  // so the room alone would allow three times as much
  }
  const SummaryRow row = run.rows().at(0);
  EXPECT_LE(std::abs(row.total - run.true_total), row.error());
  EXPECT_LT(row.error(), run.true_total / 6);
}

TEST(Sampling, SlowFirstLaunchesDoNotBiasTheRest) {
  const Accuracy found =
      accuracy(1500, [](uint64_t i, auto& random) { return varied(i, random) * (i < 3 ? 100 : 1); });
  EXPECT_GE(found.coverage, 0.95);
  EXPECT_NEAR(found.bias, 0, 0.005);
}

TEST(Sampling, AProgramWithTheSamplingsOwnPeriodIsNotAliased) {
  const Accuracy found =
      accuracy(4800, [](uint64_t i, auto& random) { return varied(i, random) * (i % 16 == 0 ? 4 : 1); });
  EXPECT_GE(found.coverage, 0.95);
  EXPECT_NEAR(found.bias, 0, 0.01);
}

TEST(Sampling, FewOrNoDrawsStillGiveAnHonestInterval) {
  const Accuracy found = accuracy(40, varied);
  EXPECT_GE(found.coverage, 0.95);
  EXPECT_NEAR(found.bias, 0, 0.03);
}

TEST(Sampling, EveryKeyCountsEveryCallAndSteadyDurationsAreExact) {
  for (const Grouping& grouping : groupings()) {
    SampledLog run(16, 1);
    const size_t fast = run.site("fast"), slow = run.site("slow");
    for (int i = 0; i < 500; ++i) run.launch(i % 5 == 0 ? slow : fast, i % 5 == 0 ? 9000 : 200);
    SummaryRow all;
    for (const SummaryRow& row : run.rows(grouping.name)) {
      all.calls += row.calls;
      all.total += row.total;
      EXPECT_TRUE(row.is_estimate());
    }
    EXPECT_EQ(std::tie(all.calls, all.total), std::tuple(500, run.true_total)) << grouping.name;
  }
}

TEST(Sampling, QuantilesAndBandwidthWeighTheFirstLaunchesAsFew) {
  SampledLog run(64, 2);
  const size_t copy = run.site("", Kind::copy_h2d, {.bytes = 1000});
  for (uint64_t i = 0; i < 400; ++i) run.launch(copy, i < kFirstLaunches ? 5100 : 100);
  const SummaryRow row = run.rows().at(0);
  ASSERT_LT(row.timed, 3 * kFirstLaunches);
  EXPECT_EQ(std::tie(row.median, row.max, row.bytes), std::tuple(100, 5100, 400'000));
  EXPECT_EQ(row.bandwidth(), 5e9);
}

TEST(Sampling, WithNothingTimedTheTotalIsNotGuessed) {
  SampledLog run(UINT64_MAX, 3);
  const size_t site = run.site("k");
  for (int i = 0; i < 30; ++i) run.launch(site, 900);
  const SummaryRow row = run.rows("name", {.from = 21'000}).at(0);
  EXPECT_EQ(std::tuple(row.calls, row.timed, row.total, row.high()), std::tuple(10, 0, 0, 10'000));
}

TEST(Sampling, BusyTimeKeepsWhatWasMeasuredApartFromWhatIsEstimated) {
  SampledLog run(16, 4);
  const size_t site = run.site("k");
  for (int i = 0; i < 1000; ++i) run.launch(site, 700);
  model::Trace& trace = run.open();
  model::Timeline timeline(BusyTime::kStreams);
  BusyTime busy(trace, timeline);
  trace.read({&timeline, &busy});
  const DeviceUse use = busy.result().at(0);
  EXPECT_EQ(use.busy, 700 * (1000 - use.untimed.commands));
  EXPECT_EQ(use.estimated_busy(), run.true_total);
  EXPECT_TRUE(use.is_estimate());
}

TEST(Sampling, RanksAreComparedByTheirEstimates) {
  SampledLog sparse(64, 5, {.rank_plus_one = 1}), dense(2, 5, {.rank_plus_one = 2});
  for (SampledLog* run : {&sparse, &dense}) {
    const size_t site = run->site("k");
    for (int i = 0; i < 1000; ++i) run->launch(site, run == &sparse ? 300 : 200);
    run->log.finish();
  }
  model::Trace trace = input::open_trace({sparse.path(), dense.path()});
  RankTotals ranks(trace);
  trace.read({&ranks});
  const RankSpread spread = ranks.spread().value();
  EXPECT_EQ(std::tie(spread.busiest.rank, spread.busiest.total, spread.is_estimate),
            std::tuple(0, 300'000, true));
}

struct Pace {
  uint64_t commands = 12'000;
  Time duration = 6'000;
  Time period = 19'000;
  Time idle = 0;
  model::Api api = model::Api::opencl;
  bool is_sampled = false;
  const char* platform = "NVIDIA CUDA";
};

bool suggests_sampling(Pace pace) {
  model::Model model;
  const model::Queue& queue = model.add(
      model::Queue{.device = &model.add(model::Device{.api = pace.api, .platform = pace.platform})});
  const model::Site& site = model.add(model::Site{.queue = &queue, .sampled = pace.is_sampled});
  TimingCost cost(model);
  Time now = 0;
  for (uint64_t i = 0; i < pace.commands; ++i, now += pace.period)
    cost.command({.site = &site, .start = now, .duration = pace.duration});
  return cost.slows_the_run(now + pace.idle);
}

TEST(TimingCost, OnlyManyShortTimedOpenCLCommandsThatFillTheRunCallForSampling) {
  EXPECT_TRUE(suggests_sampling({}));
  EXPECT_TRUE(suggests_sampling({.idle = 400'000'000}));
  EXPECT_FALSE(suggests_sampling({.idle = 5'000'000'000}));
  EXPECT_FALSE(suggests_sampling({.commands = 2'000}));
  EXPECT_FALSE(suggests_sampling({.duration = 500'000, .period = 510'000}));
  EXPECT_FALSE(suggests_sampling({.period = 1'000'000}));
  EXPECT_FALSE(suggests_sampling({.api = model::Api::cuda}));
  EXPECT_FALSE(suggests_sampling({.is_sampled = true}));
  EXPECT_FALSE(suggests_sampling({.platform = "Portable Computing Language"}));
}

}  // namespace
}  // namespace clprof::analysis
