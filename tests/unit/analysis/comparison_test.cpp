#include <gmock/gmock.h>

#include <random>

#include "analysis/compare/diff.hpp"
#include "analysis/compare/matching.hpp"
#include "analysis/student.hpp"
#include "made_up_run.hpp"

namespace clprof::analysis {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

// A launch's duration over the mean, given its number.
using Durations = double (*)(int, std::mt19937&);
double jittered(int, std::mt19937& random) { return std::lognormal_distribution(0.0, 0.02)(random); }
const std::pair<const char*, Durations> kDurations[] = {
    {"steady", jittered},
    {"two-valued",
     [](int i, std::mt19937& random) { return jittered(i, random) * (i % 3 == 0 ? 2.99 : 0.005); }},
    {"ramped", [](int i, std::mt19937& random) { return jittered(i, random) * (i % 400 + 1) / 200; }},
    {"heavy-tailed",
     [](int, std::mt19937& random) { return std::lognormal_distribution(-1.1, 1.5)(random); }}};

struct Kernel {
  const char* name;
  int calls;
  double mean;
  Durations durations = jittered;
};

MeasuredRun measured(const std::vector<Kernel>& kernels, uint32_t seed, const std::string& by = "name") {
  std::mt19937 random(seed);
  const std::string folder = seed % 2 ? "/src" : "";
  MadeUpRun run(log::Api::opencl, {.pid = 100 + seed, .host = "node", .folder = folder});
  uint32_t line = 0;
  for (const Kernel& kernel : kernels) {
    ++line;
    for (int i = 0; i < kernel.calls; ++i)
      run.launch({line, kernel.name}, kernel.mean * kMicro * kernel.durations(i, random));
  }
  model::Trace trace = input::open_trace({run.finish()});
  return measure_run(trace, "run", {by});
}

Diff one_a_side(const std::vector<Kernel>& before, const std::vector<Kernel>& after,
                std::optional<double> limit = {}, uint32_t seed = 0) {
  return diff({"old", {measured(before, seed)}}, {"new", {measured(after, seed + 1000)}}, "name", limit);
}

std::vector<std::string> names_of(const std::vector<Change>& changes) {
  std::vector<std::string> names;
  names.reserve(changes.size());
  for (const Change& change : changes) names.push_back(change.name);
  return names;
}

TEST(Student, AgreesWithThePrintedTables) {
  EXPECT_NEAR(student_t(0.05, 1), 12.706, 0.001);
  EXPECT_NEAR(student_t(0.05, 2), 4.303, 0.001);
  EXPECT_NEAR(student_t(0.01, 7), 3.499, 0.001);
  EXPECT_NEAR(student_t(0.001, 30), 3.646, 0.001);
}

TEST(OneRunASide, EachDoublingFailsTheGateAndNoRepeatIsAChange) {
  for (const auto& [name, durations] : kDurations) {
    for (uint32_t seed = 0; seed < 15; ++seed) {
      SCOPED_TRACE(std::string(name) + " " + std::to_string(seed));
      const Kernel kernel{"a", 400, 100, durations};
      EXPECT_FALSE(one_a_side({kernel}, {{"a", 800, 100, durations}}, 5, seed).passes());
      EXPECT_FALSE(one_a_side({kernel}, {{"a", 400, 200, durations}}, 5, seed).passes());
      EXPECT_THAT(one_a_side({kernel}, {kernel}, 5, seed).whole.verdict,
                  testing::AnyOf(Verdict::same, Verdict::inconclusive));
    }
  }
}

TEST(OneRunASide, VarietyThatRepeatsIsNoNoise) {
  for (const auto& [name, durations] : std::span(kDurations).first(3)) {
    const auto verdict = [&, shape = durations](int calls, double mean) {
      return one_a_side({{"a", 1200, 100, shape}}, {{"a", calls, mean, shape}}).whole.verdict;
    };
    EXPECT_EQ(verdict(1200, 100), Verdict::same) << name;
    EXPECT_EQ(verdict(1200, 110), Verdict::slower) << name;
    EXPECT_EQ(verdict(1200, 90), Verdict::faster) << name;
    EXPECT_EQ(verdict(2400, 100), Verdict::slower) << name;
  }
}

TEST(OneRunASide, OneCallOrOneSlowSpellProvesNothingAndDoesNotPass) {
  const Durations with_spell = [](int i, std::mt19937& random) {
    return jittered(i, random) * (i < 200 ? 5 : 1);
  };
  for (const Diff& found : {one_a_side({{"a", 1, 100}}, {{"a", 1, 200}}, 5),
                            one_a_side({{"a", 2000, 100}}, {{"a", 2000, 100, with_spell}}, 5)}) {
    EXPECT_EQ(found.whole.verdict, Verdict::inconclusive);
    EXPECT_THAT(found.whole.would_settle, testing::HasSubstr("clprof compare"));
    EXPECT_THAT(found.regressions, IsEmpty());
    EXPECT_THAT(names_of(found.undecided), ElementsAre("a", "all device time"));
  }
}

// Each step runs a kernel for so many milliseconds, and waits for it.
MeasuredRun with_steps(const std::vector<double>& lengths, double set_up = 0) {
  MadeUpRun run;
  if (set_up != 0) {
    run.launch({1, "work"}, set_up * kMilli);
    run.wait(2);
  }
  for (const double length : lengths) {
    run.range("step", [&] {
      run.launch({3, "work"}, length * kMilli);
      run.wait(4);
    });
  }
  model::Trace trace = input::open_trace({run.finish()});
  return measure_run(trace, "run", {"name", {.range = "step"}});
}

Diff between(MeasuredRun before, MeasuredRun after) {
  return diff({"old", {std::move(before)}}, {"new", {std::move(after)}}, "name", {});
}

TEST(OneRunASide, StepsThatNeverOverlapAreAChangeHoweverTheyScatter) {
  const MeasuredRun quick = with_steps({76, 77, 76, 77, 78, 81}),
                    slow = with_steps({95, 97, 400, 93, 97, 96});
  const Diff found = between(quick, slow);
  EXPECT_LT(found.whole.range()->first, 0);
  for (const Change& change : {found.whole, *found.step, found.rows.at(0)})
    EXPECT_EQ(change.verdict, Verdict::slower) << change.name;
  EXPECT_EQ(between(slow, quick).step->verdict, Verdict::faster);
  EXPECT_EQ(between(quick, with_steps({95, 97, 400, 79, 97, 96})).step->verdict, Verdict::inconclusive);
}

TEST(OneRunASide, StepsApartProveNothingIfTheyAreFewOrClose) {
  EXPECT_EQ(between(with_steps({76, 77, 81}), with_steps({82, 97, 120})).step->verdict,
            Verdict::inconclusive);
  EXPECT_EQ(between(with_steps({76, 77}), with_steps({150, 151})).step->verdict, Verdict::inconclusive);
  EXPECT_EQ(between(with_steps(std::vector(20, 100.0)), with_steps(std::vector(20, 103.0))).step->verdict,
            Verdict::same);
}

TEST(OneRunASide, TheIntervalIsStudentsOverTheSteps) {
  // The new steps are 2 ms above or below their mean, so the mean's standard error is 2 / sqrt(3) ms.
  const Change whole = between(with_steps({10, 10, 10, 10}), with_steps({18, 22, 18, 22})).whole;
  EXPECT_NEAR(*whole.noise, 4 * 3.182 * 2 / std::sqrt(3) * kMilli, 10 * kMicro);
}

TEST(OneRunASide, AChangeOutsideTheStepsIsNotProved) {
  const std::vector steps(20, 10.0);
  const Change whole = between(with_steps(steps, 10), with_steps(steps, 90)).whole;
  EXPECT_EQ(whole.verdict, Verdict::inconclusive);
  EXPECT_NEAR(*whole.noise, 80 * kMilli, kMilli);
}

TEST(OneRunASide, ThousandsOfStepsAreBatchedWithoutAddingNoise) {
  const Change whole = between(with_steps(std::vector(2001, 1.0)), with_steps(std::vector(3001, 1.0))).whole;
  EXPECT_EQ(whole.verdict, Verdict::slower);
  EXPECT_LT(*whole.noise, kMicro);
}

TEST(OneRunASide, TheHostsTimesMayDriftFurtherThanADevices) {
  std::vector<double> before, after;
  for (int step = 0; step < 100; ++step) {
    before.push_back(10 + step % 5);
    after.push_back(1.2 * before.back());
  }
  const Diff found = between(with_steps(before), with_steps(after));
  EXPECT_EQ(found.whole.verdict, Verdict::slower);
  EXPECT_EQ(found.step->verdict, Verdict::inconclusive);
}

TEST(OneRunASide, OnAProcessorABusyNeighbourIsNoChange) {
  const auto verdict = [](const std::vector<double>& before, const std::vector<double>& after) {
    MeasuredRun old_run = with_steps(before);
    old_run.shares_cores = true;
    return between(old_run, with_steps(after)).whole.verdict;
  };
  // Two runs of one program, on PoCL beside a compiler.
  EXPECT_EQ(verdict({11.2, 10.6, 11.7, 9.8, 11.4, 9.1}, {15.4, 17.2, 25.4, 19.9, 17.2, 13.2}),
            Verdict::inconclusive);
  EXPECT_EQ(verdict({10.1, 10.3, 10, 10.2, 10.4, 10}, {12.1, 12, 12.4, 12.2, 12, 12.3}), Verdict::slower);
  // A short copy takes twice as long if the driver's thread is on another core.
  EXPECT_EQ(verdict(std::vector(40, 0.0007), std::vector(40, 0.0017)), Verdict::inconclusive);
  // Of many steps, the fastest was not disturbed, whatever befell the others.
  std::vector before(40, 10.0), after(40, 17.0);
  before[7] = after[30] = 25;
  EXPECT_EQ(verdict(before, after), Verdict::slower);
  after[3] = 10;
  EXPECT_EQ(verdict(before, after), Verdict::inconclusive);
}

TEST(OneRunASide, RowsKeepTheirNamesAcrossProcessesAndFolders) {
  EXPECT_TRUE(measured({{"a", 1, 10}}, 1, "rank").rows.contains("process 1"));
  EXPECT_TRUE(measured({{"a", 1, 10}}, 1, "line").rows.contains("app.py:1"));
  EXPECT_TRUE(measured({{"a", 1, 10}}, 2, "line").rows.contains("/src/app.py:1"));
}

TEST(OneRunASide, TheGateHeedsItsLimitAndIgnoresTrifles) {
  const auto over = [](const std::vector<Kernel>& after, double limit) {
    const Diff found =
        one_a_side({{"large", 200, 1000}, {"middling", 200, 100}, {"tiny", 200, 1}}, after, limit);
    EXPECT_THAT(found.undecided, IsEmpty());
    return names_of(found.regressions);
  };
  EXPECT_THAT(over({{"large", 200, 1100}, {"middling", 200, 100}}, 5),
              ElementsAre("large", "all device time"));
  EXPECT_THAT(over({{"large", 200, 1100}, {"middling", 200, 100}}, 15), IsEmpty());
  EXPECT_THAT(over({{"large", 200, 900}, {"middling", 200, 150}}, 5), ElementsAre("middling"));
  EXPECT_THAT(over({{"large", 200, 1000}, {"middling", 200, 100}, {"tiny", 200, 3}}, 5), IsEmpty());
  EXPECT_THAT(over({{"renamed", 200, 1000}, {"middling", 200, 100}}, 5), IsEmpty());
  EXPECT_THAT(over({{"renamed", 200, 2000}, {"middling", 200, 100}}, 5), ElementsAre("all device time"));
}

// Runs whose totals have a shape's variety, on a machine whose speed wanders from pair to pair.
class Trial {
 public:
  Trial(Durations durations, double factor, uint32_t seed)
      : durations_(durations), factor_(factor), random_(seed) {}

  Diff with(size_t runs, bool looks_again) {
    while (sides_[0].runs.size() < runs) {
      const double speed = std::lognormal_distribution(0.0, 0.2)(random_);
      for (const size_t side : {0, 1}) {
        double total = 0;
        for (int i = 0; i < 400; ++i) total += durations_(i, random_);
        total *= 1e6 * speed * std::lognormal_distribution(0.0, 0.05)(random_) * (side == 1 ? factor_ : 1);
        const Measure measure{{400, static_cast<Time>(total)}};
        sides_[side].runs.push_back(
            {.start = ++clock_, .rows = {{"a", measure}}, .device = measure, .wall = measure});
      }
    }
    return diff(sides_[0], sides_[1], "name", 5, looks_again);
  }
  Diff until_clear() {
    for (const size_t runs : {6, 9, 13, 19, 28, 42, 64}) {
      if (Diff found = with(runs, true); found.is_clear()) return found;
    }
    return with(100, true);
  }

 private:
  Durations durations_;
  double factor_;
  std::mt19937 random_;
  std::array<Side, 2> sides_;
  uint64_t clock_ = 0;
};

TEST(SeveralRuns, LookingAgainRaisesNoFalseAlarmsAndCatchesATenth) {
  for (const auto& [name, durations] : kDurations) {
    int alarms = 0, caught = 0, held = 0;
    for (uint32_t seed = 0; seed < 100; ++seed) {
      const Verdict alone = Trial(durations, 1, seed).until_clear().whole.verdict;
      alarms += alone == Verdict::slower || alone == Verdict::faster;
      const Diff planted = Trial(durations, 1.1, 1000 + seed).until_clear();
      caught += !planted.passes();
      held += planted.whole.range()->first <= 10 && planted.whole.range()->second >= 10;
    }
    EXPECT_LE(alarms, 1) << name;
    EXPECT_GE(caught, 95) << name;
    EXPECT_GE(held, 90) << name;
  }
}

TEST(SeveralRuns, AGreatGainIsClearAtOnce) {
  EXPECT_EQ(Trial(jittered, 0.02, 1).with(4, true).rows.at(0).verdict, Verdict::faster);
}

TEST(SeveralRuns, ThreeRunsASideShowADoubling) {
  int shown = 0;
  for (uint32_t seed = 0; seed < 100; ++seed)
    shown += Trial(jittered, 2, seed).with(3, false).rows.at(0).verdict == Verdict::slower;
  EXPECT_GE(shown, 95);
}

TEST(SeveralRuns, TheAnswerIsNotClearWhileTheWholeIsOpen) {
  Diff found = Trial(jittered, 2, 1).with(6, true);
  ASSERT_TRUE(found.is_clear());
  found.whole.verdict = Verdict::inconclusive;
  EXPECT_FALSE(found.is_clear());
}

TEST(SeveralRuns, TheRangeHoldsAbout95TimesIn100) {
  int held = 0;
  for (uint32_t seed = 0; seed < 400; ++seed) {
    const auto [low, high] = Trial(jittered, 1.5, seed).with(8, false).whole.range().value();
    held += low <= 50 && high >= 50;
  }
  EXPECT_NEAR(held, 380, 12);
}

Measures lines(std::initializer_list<Statement> statements) {
  Measures rows;
  for (const Statement& each : statements) rows[each.file + ":" + std::to_string(each.line)].statement = each;
  return rows;
}

TEST(Edits, StatementsAreFollowedWhenTheyMoveChangeOrGo) {
  Measures before = lines({{"p.py", "f", "big(q, 8)", {"big"}, 3},
                           {"p.py", "f", "copy()", {"copy"}, 4},
                           {"p.py", "f", "gone()", {"gone"}, 5},
                           {"p.py", "f", "copy()", {"copy"}, 6},
                           {"p.py", "g", "little(q)", {"little"}, 9}});
  const Measures after = lines({{"p.py", "f", "fresh()", {"fresh"}, 3},
                                {"p.py", "f", "big(q, 64)", {"big"}, 4},
                                {"p.py", "f", "copy()", {"copy"}, 5},
                                {"p.py", "f", "copy()", {"copy"}, 7},
                                {"other.py", "g", "little(q)", {"little"}, 2}});
  EXPECT_THAT(follow_edits(before, after),
              ElementsAre(Pair("other.py:2", "p.py:9"), Pair("p.py:4", "p.py:3"), Pair("p.py:5", "p.py:4"),
                          Pair("p.py:5 (old)", "p.py:5"), Pair("p.py:7", "p.py:6")));
  EXPECT_EQ(before.size(), 5);
}

}  // namespace
}  // namespace clprof::analysis
