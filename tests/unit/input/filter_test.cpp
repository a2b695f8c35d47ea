#include <gmock/gmock.h>

#include "analysis/summary/summary.hpp"
#include "made_up_run.hpp"

namespace clprof::input {
namespace {

using test::kMilli;

// The first 10 ms launch a command that another one releases 20 ms later.
struct LateCommand : testing::Test {
  LateCommand() {
    run.launch({1, "prompt"}, kMilli);
    run.await(run.last_call);
    late_end = static_cast<Time>(run.launch({2, "late", Kind::kernel, 2}, kMilli, 30 * kMilli));
    run.now = 20 * kMilli;
    run.launch({3, "next"}, kMilli);
    run.now = 40 * kMilli;
    run.finish();
  }

  std::vector<std::string> names(const Filter& filter) const {
    Trace trace = open_trace({run.path}, filter);
    const test::Collected found(trace);
    std::vector<std::string> all;
    all.reserve(found.commands.size() + found.dependencies.size());
    for (const Command& command : found.commands) all.push_back(*command.site->name);
    for (const Dependency& each : found.dependencies) all.push_back("after " + *each.awaited.site->name);
    return all;
  }

  static constexpr Time kEdge = 10 * kMilli;
  test::MadeUpRun run;
  Time late_end = 0;
};

TEST_F(LateCommand, ASpanHoldsWhatStartsInIt) {
  EXPECT_THAT(names({.until = kEdge}), testing::ElementsAre("prompt"));
  EXPECT_THAT(names({.from = kEdge}), testing::ElementsAre("late", "next", "after prompt"));
}

TEST_F(LateCommand, ABlockHoldsWhatItLaunched) {
  EXPECT_THAT(names({.until = kEdge, .by_launch = true}),
              testing::ElementsAre("prompt", "late", "after prompt"));
  EXPECT_THAT(names({.from = kEdge, .by_launch = true}), testing::ElementsAre("next"));
}

TEST_F(LateCommand, ABlockLastsUntilItsWorkHasEnded) {
  Trace trace = open_trace({run.path}, {.until = kEdge, .by_launch = true});
  const analysis::Summary summary = analysis::summarize(trace, analysis::groupings().front());
  EXPECT_EQ(summary.wall, late_end);
  EXPECT_EQ(summary.devices.at(0).busy, 2 * kMilli);
}

}  // namespace
}  // namespace clprof::input
