#include "input/clprof/edges/dependencies.hpp"

#include <gmock/gmock.h>

#include "made_up_run.hpp"

namespace clprof::input {
namespace {

using test::kMicro;
using test::kMilli;
using test::MadeUpRun;
using testing::ElementsAre;
using testing::IsEmpty;

class TimedWaits : public testing::Test {
 protected:
  uint64_t launch(const std::string& name, uint32_t queue, uint64_t duration = kMilli) {
    run.launch({1, name, name == "barrier" || name == "marker" ? Kind::marker : Kind::kernel, queue},
               duration);
    return run.last_call;
  }

  // Each as "waiting < awaited".
  std::vector<std::string> found(Filter filter = {}) {
    Trace trace = open_trace({run.finish()}, std::move(filter));
    std::vector<std::string> all;
    for (const auto& [waiting, awaited, over] : test::Collected(trace).dependencies)
      all.push_back(*waiting.site->name + " < " + *awaited.site->name);
    return all;
  }

  MadeUpRun run;
};

TEST_F(TimedWaits, AWaitListHoldsUpOnlyItsOwnCommand) {
  const uint64_t a = launch("a", 1), b = launch("b", 2);
  for (const uint64_t each : {a, b, a}) run.await(each);
  launch("c", 3);
  launch("d", 3);
  EXPECT_THAT(found(), ElementsAre("c < a", "c < b"));
}

TEST_F(TimedWaits, MarkersAndBarriersStandForTheWorkAroundThem) {
  launch("earlier", 1);
  launch("producer", 1);
  const uint64_t marker = launch("marker", 1, 0);
  launch("later", 1);
  run.await(marker);
  launch("barrier", 2, 0);
  launch("consumer", 2);
  launch("follower", 2);
  EXPECT_THAT(found(), ElementsAre("barrier < producer", "consumer < producer"));
}

TEST_F(TimedWaits, OutOfOrderAllCommandsAfterABarrierWaitForTheLastBeforeIt) {
  run.add_out_of_order_queue(4);
  for (const char* name : {"a", "b", "marker", "c", "barrier", "d", "e"}) launch(name, 4);
  EXPECT_THAT(found(), ElementsAre("marker < b", "barrier < c", "d < c", "e < c"));
}

TEST_F(TimedWaits, AnEventStandsForWhatItsStreamHadWhenTheWaitWasMade) {
  launch("first", 1);
  run.record_event(7, 1);
  launch("second", 1);
  run.await_event(7, 2);
  run.record_event(7, 1);
  launch("third", 1);
  launch("x", 2);
  run.await_event(7, 2);
  launch("y", 2);
  launch("z", 2);
  EXPECT_THAT(found(), ElementsAre("x < first", "y < second"));
}

TEST_F(TimedWaits, AWaitPassesThroughAStreamThatRunsNothing) {
  launch("producer", 1);
  run.record_event(7, 1);
  run.await_event(7, 2);
  run.record_event(8, 2);
  run.await_event(8, 3);
  launch("consumer", 3);
  EXPECT_THAT(found(), ElementsAre("consumer < producer"));
}

TEST_F(TimedWaits, NoneIsShownForTheSameQueueOrForWhatTheLogLacks) {
  launch("a", 1);
  run.record_event(7, 1);
  run.await_event(7, 1);
  run.await_event(99, 1);
  run.await(12345);
  launch("b", 1);
  EXPECT_THAT(found(), IsEmpty());
}

TEST_F(TimedWaits, TheAwaitedTimesMayComeLongAfter) {
  const uint64_t late = run.log.launch(run.log.site("late", Kind::kernel, 13), run.now, run.now);
  run.await(late);
  launch("consumer", 1);
  for (size_t i = 0; i < 20'000; ++i) launch("filler", 2, kMicro);
  run.log.events.completion(late,
                            {.start = test::MadeUpLog::kStart + 10, .end = test::MadeUpLog::kStart + 20});
  EXPECT_THAT(found(), ElementsAre("consumer < late"));
}

TEST_F(TimedWaits, ALongRunKeepsEveryWaitForARecentCommand) {
  const size_t rounds = Dependencies::kMostRemembered / 2 + 5000;
  for (size_t i = 0; i < rounds; ++i) {
    run.await(launch("producer", 1, kMicro));
    launch("consumer", 2, kMicro);
  }
  EXPECT_EQ(found(), std::vector<std::string>(rounds, "consumer < producer"));
}

TEST_F(TimedWaits, AFilterGoesByTheCommandThatWaited) {
  run.await(launch("a", 1));
  run.await(launch("b", 2));
  launch("c", 3);
  EXPECT_THAT(found({.names = {"b"}}), ElementsAre("b < a"));
}

}  // namespace
}  // namespace clprof::input
