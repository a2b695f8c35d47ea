#include <gmock/gmock.h>

#include <random>

#include "explained.hpp"

namespace clprof::analysis {
namespace {

using namespace test;
using testing::Each;
using testing::ElementsAre;

std::string times(size_t count, const std::string& letters) {
  std::string all;
  while (count-- != 0) all += letters;
  return all;
}

// Each letter is a kernel of 1 ms, on the line of its code.
void play(MadeUpRun& run, const std::string& letters) {
  for (const char letter : letters) run.launch({static_cast<uint32_t>(letter), {letter}}, kMilli);
}

Steps steps_of(const std::string& letters, const StepHint& hint = {}) {
  MadeUpRun run;
  play(run, letters);
  return Explained(run, hint).result.steps;
}

std::vector<uint64_t> lengths(const Steps& steps) {
  std::vector<uint64_t> all;
  all.reserve(steps.rows.size());
  for (const StepRow& row : steps.rows) all.push_back(row.launches);
  return all;
}

TEST(Steps, APairThatComesTwiceInAStepDoesNotSplitIt) {
  const std::string step = "abcdefghijklmnopqrstuvwxyz" + times(2, "AB") +
                           "CDEFGHIJKLMNOPQRSTUVWXYZ0123456789" + times(30, "+") + "-";
  EXPECT_THAT(lengths(steps_of(times(15, step) + step.substr(0, 12))), Each(step.size()));
}

TEST(Steps, TwoPassesOfAModelAreNotCutAtItsLayers) {
  const std::string pass = "abcdefgghicdejjkcdjjkcdjjkcdelmnopdqnopdrop";
  const Steps steps = steps_of(times(16, "x") + pass + pass);
  EXPECT_TRUE(steps.count == 0 || steps.count == 2) << steps.count;
}

TEST(Steps, AreInferredFromWhatRepeats) {
  struct Case {
    std::string set_up, step, tear_down;
    size_t count;
  };
  for (const auto& [set_up, step, tear_down, count] : std::initializer_list<Case>{
           {"", "a", "", 30},
           {"xy", "abc", "z", 20},
           {"", "aabb", "", 12},
           {"x", "abacab", "yyyyyyyy", 10},
           {"de", "abcde", "", 20},                                      // set-up ends as a step does
           {"x", "e" + times(24, "abc") + "h", "", 6},                   // the layers of a model are no steps
           {"", "e" + times(12, "ab") + "l" + times(12, "cd"), "z", 4},  // nor are those of its backward pass
       }) {
    SCOPED_TRACE(step);
    const Steps steps = steps_of((set_up + times(count, step)).append(tear_down));
    EXPECT_TRUE(steps.inferred);
    EXPECT_EQ(steps.count, count);
    EXPECT_THAT(lengths(steps), Each(step.size()));
    EXPECT_EQ(steps.launches_outside, set_up.size() + tear_down.size());
    EXPECT_EQ(steps.median, step.size() * kMilli);
    EXPECT_EQ(steps.warm_up + steps.outliers, 0);
  }
}

TEST(Steps, ARareExtraLaunchDoesNotJoinSteps) {
  for (const std::string& four : std::initializer_list<std::string>{
           "x" + times(4, "abc"), times(4, "abc") + "x", "abxc" + times(3, "abc"), "abbc" + times(3, "abc"),
           "x" + times(4, "a"), "x" + times(2, "abcd") + "y" + times(2, "abcd")}) {
    SCOPED_TRACE(four);
    const Steps steps = steps_of("s" + times(50, four));
    EXPECT_EQ(steps.count, 200);
    EXPECT_LE(steps.launches_outside, 2);
  }
  EXPECT_THAT(lengths(steps_of(times(3, "x" + times(3, "abc")))), ElementsAre(4, 3, 3, 4, 3, 3, 4, 3, 3));
}

TEST(Steps, ExtrasMayComeAtRandom) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::string letters;
    for (int step = 0; step < 300; ++step) {
      letters += random() % 5 == 0 ? "abx" : "ab";
      letters += random() % 5 == 0 ? "cdyy" : "cd";
    }
    EXPECT_EQ(steps_of(letters).count, 300) << seed;
  }
}

TEST(Steps, TheFirstIncludesTheBuildsOfItsOwnLine) {
  MadeUpRun run;
  run.spend({9, "", Kind::build, 0}, 700 * kMilli);
  run.spend({1, "", Kind::build, 0}, 300 * kMilli);
  for (int step = 0; step < 20; ++step) run.launch({1}, kMilli);
  const std::string path = run.finish();
  for (const StepHint& hint : {StepHint(), StepHint{.kernel = "work"}, StepHint{.line = "app.py:1"}}) {
    const Steps steps = Explained({path}, {}, hint).result.steps;
    EXPECT_EQ(steps.rows.at(0).wall, 301 * kMilli + MadeUpRun::kLatency);
    EXPECT_EQ(steps.warm_up, 1);
  }
}

TEST(Steps, AnEpochIsNoStep) { EXPECT_EQ(steps_of(times(3, times(120, "abc") + times(30, "v"))).count, 360); }

TEST(Steps, CopiesThatFeedAKernelAreNoSteps) {
  MadeUpRun run;
  for (int step = 0; step < 5; ++step) {
    for (int i = 0; i < 300; ++i) run.launch({1, "", Kind::copy_h2d}, kMicro);
    run.launch({2}, kMilli);
  }
  EXPECT_THAT(lengths(Explained(run).result.steps), ElementsAre(301, 301, 301, 301, 301));
}

TEST(Steps, WarmUpMayLookDifferent) {
  const Steps steps = steps_of("xx" + ("abc" + times(9, "w") + "de") + times(9, "abcde"));
  EXPECT_THAT(lengths(steps), ElementsAre(14, 5, 5, 5, 5, 5, 5, 5, 5, 5));
  EXPECT_EQ(steps.warm_up, 1);
}

TEST(Steps, SlowOnesAreWarmUpAtTheStartAndOutliersLater) {
  MadeUpRun run;
  for (int step = 1; step <= 2000; ++step) {
    run.launch({1}, step <= 2 ? 9 * kMilli : kMilli);
    run.wait(2);
    if (step == 700) run.host(20 * kMilli);
  }
  const Steps steps = Explained(run).result.steps;
  EXPECT_EQ(steps.count, 2000);
  EXPECT_EQ(steps.warm_up, 2);
  ASSERT_EQ(steps.outliers, 1);
  EXPECT_EQ(steps.slowest[0].first, 701);

  // Rows stand for several steps each, and follow each other with nothing lost.
  ASSERT_LE(steps.rows.size(), 502);
  StepRow previous = {.start = steps.rows[0].start};
  for (const StepRow& row : steps.rows) {
    EXPECT_EQ(row.first, previous.last + 1);
    EXPECT_EQ(row.start, previous.start + previous.wall);
    EXPECT_EQ(row.work.calls, row.steps());
    previous = row;
  }
  EXPECT_EQ(previous.last, 2000);
}

TEST(Steps, AreNotMadeUpWhereLaunchesDoNotRepeat) {
  std::mt19937_64 random(3);
  std::string shuffled(2000, 'a');
  for (char& letter : shuffled) letter = static_cast<char>('a' + random() % 5);
  for (const std::string& letters :
       {shuffled, std::string("abcdefgh"), std::string("a"), std::string("abab")}) {
    const Steps steps = steps_of(letters);
    EXPECT_EQ(steps.count, 0);
    EXPECT_THAT(steps.basis,
                testing::AnyOf("the launches do not repeat", "no loop holds most of the launches"));
    EXPECT_EQ(steps.launches_outside, letters.size());
  }
}

TEST(Steps, BeginAtANamedKernelOrLine) {
  const std::string letters = "x" + times(2, "aabaabc") + "zz";
  EXPECT_THAT(lengths(steps_of(letters, {.kernel = "[b]"})), ElementsAre(3, 4, 3, 3));
  const Steps by_line = steps_of("x" + times(4, "abbc") + "zz", {.line = "app.py:" + std::to_string('b')});
  EXPECT_THAT(lengths(by_line), ElementsAre(4, 4, 4, 4));
  EXPECT_FALSE(by_line.inferred);
  EXPECT_EQ(steps_of("aaaaa", {.line = "src/app.py:" + std::to_string('a')}).count, 5);
  EXPECT_EQ(steps_of(letters, {.line = "pp.py:" + std::to_string('a')}).basis,
            "nothing was launched from pp.py:97");
  EXPECT_EQ(steps_of(letters, {.kernel = "q"}).basis, "no kernel matches 'q'");
}

TEST(Steps, ARangeHoldsWhatItLaunched) {
  MadeUpRun run;
  for (int i = 1; i <= 3; ++i) {
    run.range("step " + std::to_string(i), [&] {
      run.host(kMicro);
      run.range("step inside", [&] { play(run, times(i, "a")); });
    });
    run.host(kMicro);
    play(run, "v");
  }
  const Steps steps = Explained(run, {.range = "step*"}).result.steps;
  EXPECT_THAT(lengths(steps), ElementsAre(1, 2, 3));
  EXPECT_EQ(steps.outside.total, 3 * kMilli);
}

}  // namespace
}  // namespace clprof::analysis
