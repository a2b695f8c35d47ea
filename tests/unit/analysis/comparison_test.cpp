#include "analysis/compare/comparison.hpp"

#include <gmock/gmock.h>

#include <random>

#include "made_up_run.hpp"

namespace clprof::analysis {
namespace {

using namespace test;

struct Kernel {
  const char* name;
  int calls;
  double mean;
  double scatter = 0.02;  // the standard deviation, as a share of the mean
  int slow_calls = 0;     // so many, in a row, take five times as long
};

Measures measured(const std::vector<Kernel>& kernels, uint32_t seed, std::string_view key = "name") {
  std::mt19937 random(seed);
  const std::string folder = seed % 2 ? "/src" : "";
  MadeUpRun run(log::Api::opencl, {.pid = 100 + seed, .host = "node", .folder = folder});
  uint32_t line = 0;
  for (const Kernel& kernel : kernels) {
    std::lognormal_distribution<double> factor(0, kernel.scatter);
    ++line;
    for (int i = 0; i < kernel.calls; ++i)
      run.launch({line, kernel.name},
                 kernel.mean * kMicro * factor(random) * (i < kernel.slow_calls ? 5 : 1));
  }
  model::Trace trace = input::open_trace({run.finish()});
  const Grouping& grouping = *std::ranges::find(groupings(), key, &Grouping::name);
  GroupTotals summary(trace.model(), grouping);
  NoiseMeter noise(trace.model(), grouping);
  trace.read({&summary, &noise});
  return measure_groups(trace.model(), grouping, summary.rows(), noise.result());
}

Verdict verdict(const Kernel& before, const Kernel& after, uint32_t seed = 0) {
  return compare(measured({before}, seed), measured({after}, seed + 1000)).rows.at(0).verdict;
}

TEST(Comparison, TheSameProgramIsTheSame) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const Kernel kernel{"a", 10 + 5 * static_cast<int>(seed), 100, seed % 2 ? 0.02 : 0.6};
    EXPECT_EQ(verdict(kernel, kernel, seed), Verdict::same) << seed;
  }
}

TEST(Comparison, AChangeCountsOnlyIfItExceedsTheSpread) {
  EXPECT_EQ(verdict({"a", 2000, 100}, {"a", 2000, 108}), Verdict::slower);
  EXPECT_EQ(verdict({"a", 2000, 100}, {"a", 2000, 92}), Verdict::faster);
  EXPECT_EQ(verdict({"a", 2000, 100, 0.3}, {"a", 2000, 108, 0.3}), Verdict::same);
  EXPECT_EQ(verdict({"a", 2000, 100}, {"a", 2400, 100}), Verdict::slower);
  EXPECT_EQ(verdict({"a", 1, 100}, {"a", 1, 115}), Verdict::same);
  EXPECT_EQ(verdict({"a", 1, 100}, {"a", 1, 200}), Verdict::slower);
}

TEST(Comparison, OneSlowSpellIsNoise) {
  EXPECT_EQ(verdict({"a", 2000, 100}, {"a", 2000, 100, 0.02, 200}), Verdict::same);
  EXPECT_EQ(verdict({"a", 2000, 100}, {"a", 2000, 100, 0.02, 1600}), Verdict::slower);
}

TEST(Comparison, AGroupOfUnlikeKernelsIsNoNoisierAndKeepsItsNameAcrossProcesses) {
  const Comparison comparison = compare(measured({{"a", 200, 10}, {"b", 200, 1000}}, 1, "rank"),
                                        measured({{"a", 200, 10}, {"b", 200, 1100}}, 2, "rank"));
  ASSERT_EQ(comparison.rows.size(), 1);
  EXPECT_EQ(comparison.rows[0].name, "process 1");
  EXPECT_EQ(comparison.rows[0].verdict, Verdict::slower);
}

TEST(Comparison, LinesAreNamedFromTheProgramsFolder) {
  EXPECT_TRUE(measured({{"a", 1, 10}}, 1, "line").rows.contains("app.py:1"));
  EXPECT_TRUE(measured({{"a", 1, 10}}, 2, "line").rows.contains("/src/app.py:1"));
}

TEST(Comparison, TheGateHeedsItsLimitAndIgnoresTrifles) {
  const auto over = [](const std::vector<Kernel>& after, double limit) {
    const Comparison comparison = compare(
        measured({{"large", 200, 1000}, {"middling", 200, 100}, {"tiny", 200, 1}}, 1), measured(after, 2));
    std::vector<std::string> names;
    for (const Change* change : comparison.regressions(limit)) names.push_back(change->name);
    return names;
  };
  using testing::ElementsAre;
  EXPECT_THAT(over({{"large", 200, 1100}, {"middling", 200, 100}}, 5),
              ElementsAre("large", "all device time"));
  EXPECT_THAT(over({{"large", 200, 1100}, {"middling", 200, 100}}, 15), ElementsAre());
  EXPECT_THAT(over({{"large", 200, 900}, {"middling", 200, 150}}, 5), ElementsAre("middling"));
  EXPECT_THAT(over({{"large", 200, 1000}, {"middling", 200, 100}, {"tiny", 200, 3}}, 5), ElementsAre());
  EXPECT_THAT(over({{"renamed", 200, 1000}, {"middling", 200, 100}}, 5), ElementsAre());
  EXPECT_THAT(over({{"renamed", 200, 2000}, {"middling", 200, 100}}, 5), ElementsAre("all device time"));
}

}  // namespace
}  // namespace clprof::analysis
