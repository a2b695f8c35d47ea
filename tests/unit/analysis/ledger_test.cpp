#include <gmock/gmock.h>

#include <random>

#include "analysis/summary/summary.hpp"
#include "explained.hpp"

namespace clprof::analysis {
namespace {

using namespace test;

namespace flag = log::site_flag;

TEST(Ledger, SplitsAGapByWhatTheHostWasDoing) {
  MadeUpRun run;
  run.launch({1}, kMilli);
  run.wait(2);
  run.host(3 * kMilli);
  run.spend({3, "", Kind::build, 0}, 4 * kMilli);
  run.spend({4, "", Kind::allocation, 0}, 5 * kMilli);
  run.spend({0, "", Kind::profiler, 0}, 6 * kMilli);
  run.launch({5, "", Kind::copy_h2d}, 7 * kMilli);
  const Explained explained(run);

  EXPECT_EQ(explained.time(Cause::kernel, line(1)), kMilli);
  EXPECT_EQ(explained.time(Cause::blocking_call, line(2)), MadeUpRun::kWake);
  EXPECT_EQ(explained.time(Cause::host, line(5)), 3 * kMilli);
  EXPECT_EQ(explained.time(Cause::build, line(3)), 4 * kMilli);
  EXPECT_EQ(explained.time(Cause::allocation, line(4)), 5 * kMilli);
  EXPECT_EQ(explained.time(Cause::profiler), 6 * kMilli);
  EXPECT_EQ(explained.time(Cause::transfer, line(5)), 7 * kMilli);
  EXPECT_EQ(explained.time(Cause::launch_latency), 2 * MadeUpRun::kLatency);
  EXPECT_EQ(explained.time(Cause::unknown), 0);

  std::vector<std::string> words;
  for (const Part& part : explained.result.devices[0].parts) words.push_back(part.describe());
  EXPECT_THAT(words, testing::IsSupersetOf({"host code between app.py:2 and line 5",
                                            "host code before the first GPU call",
                                            "call at app.py:3, between line 1 and line 5"}));
}

TEST(Ledger, TheLineBeforeAGapIsTheLastCallEvenIfTheDeviceWasStillBusy) {
  MadeUpRun run;
  run.launch({1}, kMilli);
  run.spend({2, "", Kind::allocation, 0}, kMicro);
  run.host(9 * kMilli);
  run.launch({3}, kMilli);
  EXPECT_EQ(Explained(run).result.devices[0].parts[0].describe(), "host code between app.py:2 and line 3");
}

TEST(Ledger, APartCountsEachGapOnceWhateverElseItsLineDoesThere) {
  MadeUpRun run;
  run.launch({1}, kMilli);
  for (int pass = 0; pass < 10; ++pass) {
    run.wait(2);
    for (int build = 0; build < 3; ++build) {
      run.spend({2, "", Kind::build, 0}, kMilli);
      run.host(kMicro);
    }
    run.launch({1}, kMilli);
  }
  const Explained explained(run);
  const auto& parts = explained.result.devices[0].parts;
  EXPECT_EQ(std::ranges::find(parts, Cause::build, &Part::cause)->count, 10);
}

TEST(Ledger, TimeAfterAProcessHasEndedIsNotItsHostCode) {
  MadeUpRun early(log::Api::opencl, {.pid = 7, .host = "a"}), late(log::Api::opencl, {.pid = 8, .host = "b"});
  for (MadeUpRun* run : {&early, &late}) {
    run->launch({1}, kMilli);
    run->wait(2);
    run->host(2 * kMilli);
  }
  late.host(50 * kMilli);
  const Explained explained({early.finish(), late.finish()}, {});
  const auto& devices = explained.result.devices;
  const auto ledger = std::ranges::find(devices, "a", [](const auto& each) { return each.device->host; });
  EXPECT_EQ(ledger->total(Phase::wind_down, Cause::host), 2 * kMilli);
  EXPECT_EQ(ledger->total(Phase::wind_down, Cause::unknown), 50 * kMilli);
}

TEST(Ledger, SummaryAgreesThatAKernelWhichWaitsForOtherRanksIsNotBusyTime) {
  MadeUpRun run(log::Api::cuda);
  run.launch({1}, kMilli);
  run.wait(2);
  run.launch({3, "ncclDevKernel_AllReduce"}, 4 * kMilli);
  run.wait(4);
  Explained explained(run);
  const DeviceUse use = summarize(explained.trace).devices.at(0);
  EXPECT_EQ(std::tuple(use.busy, use.communication), std::tuple(kMilli, 4 * kMilli));
  EXPECT_EQ(explained.result.devices[0].busy(), use.busy);
}

TEST(Ledger, ARanksHostTimeIsNotCutByAnotherThreadsWait) {
  MadeUpRun run(log::Api::opencl, {.pid = 7, .host = "node", .rank_plus_one = 1});
  run.launch({1}, kMilli);
  run.host(10 * kMilli);
  run.log.events.set_thread(71);
  run.spend({2, "MPI_Recv", Kind::communication, 0}, 50 * kMilli);
  model::Trace trace = input::open_trace({run.finish()});
  const auto by_rank = std::ranges::find(groupings(), std::string_view("rank"), &Grouping::name);
  const RankTime time = summarize(trace, *by_rank).rank_times.at(0);
  EXPECT_EQ(std::tuple(time.host, time.waiting), std::tuple(run.now, 50 * kMilli));
}

TEST(Ledger, ABlocksFirstAndLastHostTimeCountLikeAnyOther) {
  MadeUpRun run;
  run.launch({1}, kMilli);
  run.wait(2);
  const auto from = static_cast<Time>(run.now);
  run.host(40 * kMilli);
  run.launch({3}, kMilli);
  run.wait(4);
  run.host(60 * kMilli);
  const auto until = static_cast<Time>(run.now);
  const Explained explained({run.finish()}, {.from = from, .until = until, .by_launch = true});
  EXPECT_EQ(explained.result.devices.at(0).total(Phase::steady, Cause::host), 100 * kMilli);
  EXPECT_EQ(explained.time(Cause::unknown), 0);
  EXPECT_THAT(explained.advice(), testing::ElementsAre("host_work app.py:4", "host_work app.py:3"));
  EXPECT_EQ(explained.result.advice[0].title, "The device waits for host code after app.py:4");
}

TEST(Ledger, HostWorkThatADeviceHidesCostsNothing) {
  MadeUpRun run;
  run.launch({1}, 10 * kMilli);
  run.spend({2, "", Kind::build, 0}, 4 * kMilli);
  run.host(4 * kMilli);
  run.launch({3}, kMilli);
  const Explained explained(run);
  EXPECT_EQ(explained.time(Cause::build) + explained.time(Cause::host, line(3)), 0);
}

TEST(Ledger, BusyTimeIsAUnionInWhichKernelsComeFirst) {
  MadeUpRun run;
  const uint64_t kernel_end = run.launch({1}, 10 * kMilli);
  run.launch({2, "beside", Kind::kernel, 2}, 2 * kMilli);
  const uint64_t copy_end = run.launch({3, "", Kind::copy_d2h, 2}, 11 * kMilli);
  const Explained explained(run);
  EXPECT_EQ(explained.time(Cause::kernel), 10 * kMilli);
  EXPECT_EQ(explained.time(Cause::transfer), copy_end - kernel_end);
}

TEST(Ledger, ManyShortGapsRankAsHighAsALongOne) {
  MadeUpRun run;
  for (int i = 0; i < 5000; ++i) {
    run.launch({1}, kMicro);
    run.host(24 * kMicro);
  }
  run.host(90 * kMilli);
  run.launch({2}, kMicro);
  const Explained explained(run);
  const Part& first = explained.result.devices[0].parts[0];
  EXPECT_EQ(first.place->source, line(1));
  EXPECT_EQ(first.count, 4999);
  EXPECT_EQ(first.time, 4999 * (20 * kMicro));
  // The launches are priced at a half, which is less than the long gap.
  EXPECT_THAT(explained.advice(), testing::ElementsAre("host_work app.py:2", "launch_bound app.py:1"));
}

TEST(Ledger, AWaitForUnnamedEventsIsADependencyAndAnyOtherDelayIsLatency) {
  for (const bool waits : {true, false}) {
    MadeUpRun run;
    run.launch({.line = 1, .flags = waits ? flag::kWaits : uint8_t{0}}, kMilli, run.now + 8 * kMilli);
    const Explained explained(run);
    EXPECT_EQ(explained.time(Cause::dependency, line(1)), waits ? 8 * kMilli : 0);
    EXPECT_EQ(explained.time(Cause::launch_latency), MadeUpRun::kLatency + (waits ? 0 : 8 * kMilli));
  }
}

std::vector<std::string> dependencies_in(const Explained& explained) {
  std::vector<std::string> all;
  for (const Part& part : explained.result.devices.at(0).parts) {
    if (part.cause == Cause::dependency) all.push_back(part.describe());
  }
  return all;
}

TEST(Ledger, AWaitIsBlamedOnTheLastOfWhatItWasFor) {
  for (const uint64_t time : {20 * kMicro, 8 * kMilli}) {
    MadeUpRun run;
    run.launch({1, "early", Kind::kernel, 3}, time);
    const uint64_t early = run.last_call, end = run.launch({2, "late", Kind::kernel, 3}, time);
    const uint64_t late = run.last_call;
    run.launch({3, "bystander", Kind::kernel, 3}, kMicro);
    run.await(late);
    run.await(early);
    const uint64_t called = run.now;
    run.launch({4, "consumer"}, kMilli, end);
    const Explained explained(run);
    EXPECT_EQ(explained.time(Cause::dependency, line(4)), end - called);
    EXPECT_EQ(explained.time(Cause::launch_latency), MadeUpRun::kLatency);
    EXPECT_THAT(dependencies_in(explained),
                testing::ElementsAre("consumer at app.py:4 waits for late at line 2"));
  }
}

TEST(Ledger, AWaitThatWasOverBeforeTheLaunchIsNotBlamedForALateStart) {
  MadeUpRun run;
  run.launch({1, "producer", Kind::kernel, 3}, kMilli);
  run.host(2 * kMilli);
  run.await(run.last_call);
  run.launch({2, "consumer"}, kMilli, run.now + 5 * kMilli);
  const Explained explained(run);
  EXPECT_EQ(explained.time(Cause::dependency), 0);
  EXPECT_EQ(explained.time(Cause::launch_latency), 5 * kMilli + MadeUpRun::kLatency);
}

TEST(Ledger, ACudaCommandThatStartsAsAnotherDeviceFinishesWaitedOnlyIfTheLogSaysSo) {
  for (const bool waits : {true, false}) {
    MadeUpRun run(log::Api::cuda);
    const uint64_t end = run.launch({1, "producer", Kind::kernel, 3}, 8 * kMilli), called = run.now;
    run.record_event(0xe0, 3);
    if (waits) run.await_event(0xe0, 1);
    run.launch({2, "consumer"}, kMilli, end);
    EXPECT_EQ(Explained(run).time(Cause::dependency, line(2)), waits ? end - called : 0);
  }
}

TEST(Ledger, AnUntimedCommandIsUnknownUntilItsQueueIsEmpty) {
  MadeUpRun run;
  run.launch({1}, kMilli);
  run.wait(2);
  run.launch({.line = 3, .flags = flag::kSampled | flag::kUntimed}, 4 * kMilli);
  run.wait(4);
  run.host(9 * kMilli);
  run.launch({5}, kMilli);
  const Explained explained(run);
  EXPECT_EQ(explained.time(Cause::unknown, line(3)), MadeUpRun::kLatency + 4 * kMilli + MadeUpRun::kWake);
  EXPECT_EQ(explained.time(Cause::host, line(5)), 9 * kMilli);
  EXPECT_THAT(explained.result.limits, testing::Contains(testing::HasSubstr("sampled: 1 of 3 commands")));
}

TEST(Ledger, AHangIsNotBlamedOnTheHost) {
  MadeUpRun run;
  run.launch({1}, kMilli);
  run.wait(2);
  run.never_finish({3});
  run.host(50 * kMilli);
  EXPECT_EQ(Explained(run).time(Cause::unknown, line(3)), MadeUpRun::kCall + 50 * kMilli);
}

TEST(Ledger, StartUpEndsWithWarmUp) {
  MadeUpRun run;
  uint64_t warm = 0, last = 0;
  for (int i = 0; i < 20; ++i) {
    last = run.launch({1}, i == 0 ? 30 * kMilli : kMilli);
    if (i == 0) warm = last;
  }
  run.wait(2);
  run.host(kMilli);
  const Explained explained(run);
  EXPECT_THAT(explained.result.devices[0].phase_bounds, testing::ElementsAre(0, warm, last, run.now));
  EXPECT_EQ(explained.result.devices[0].wall(Phase::steady), 19 * kMilli);
  EXPECT_EQ(explained.result.devices[0].busy(Phase::steady), 19 * kMilli);
}

void play_at_random(MadeUpRun& run, std::mt19937_64& random) {
  const auto below = [&](uint64_t limit) { return static_cast<uint32_t>(random() % limit); };
  const auto any_time = [&] { return below(4) == 0 ? 0 : random() % (kMicro << below(12)); };
  constexpr std::array kKinds{Kind::kernel, Kind::kernel, Kind::copy_h2d, Kind::fill, Kind::marker};
  constexpr std::array<uint8_t, 6> kFlags{0, 0, 0, flag::kBlocking, flag::kWaits, flag::kUntimed};
  const bool has_windows = below(3) == 0;
  bool is_recording = true;
  for (uint32_t left = 1 + below(150); left != 0; --left) {
    const uint32_t line = below(80), queue = 1 + below(3);
    switch (below(12)) {
      case 0: run.wait(line, queue); break;
      case 1: run.spend({line, "", below(2) ? Kind::build : Kind::allocation, 0}, any_time()); break;
      case 2: run.host(any_time()); break;
      case 3:  // another thread, whose calls overlap this one's
        run.log.events.set_thread(70 + below(3));
        run.now -= std::min(run.now, any_time());
        break;
      case 4:
        if (below(4) == 0) run.never_finish({line, "lost", Kind::kernel, queue});
        if (has_windows)
          run.log.definitions.record(
              log::WindowRecord{MadeUpLog::kStart + run.now, is_recording = !is_recording});
        break;
      default:
        run.launch({line, "work", kKinds[below(5)], queue, kFlags[below(6)]}, any_time(),
                   run.now + any_time());
    }
  }
}

TEST(Ledger, AddsUpExactlyWhateverHappened) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    MadeUpRun run(seed % 2 ? log::Api::cuda : log::Api::opencl);
    play_at_random(run, random);
    model::Filter filter;
    if (seed % 5 == 0) filter = {.from = static_cast<Time>(run.now / 4), .until = static_cast<Time>(run.now)};
    Explained explained({run.finish()}, filter);

    const Collected all(explained.trace);
    Time last_end = 0;
    for (const model::Command& each : all.commands) {
      if (each.status == model::Status::ok) last_end = std::max(last_end, each.end());
    }
    const Summary summary = summarize(explained.trace);
    const auto recorded = explained.trace.recorded_until(last_end).intervals();
    for (const DeviceLedger& ledger : explained.result.devices) {
      Time sum = 0;
      for (const Part& part : ledger.parts) {
        ASSERT_GT(part.time, 0);
        sum += part.time;
      }
      ASSERT_EQ(sum, explained.trace.wall_time());
      const auto use = std::ranges::find(summary.devices, ledger.device, &DeviceUse::device);
      ASSERT_EQ(use != summary.devices.end() ? use->busy : 0, ledger.busy());
      ASSERT_EQ(summary.wall, sum);
      ASSERT_EQ(sum, ledger.wall());

      // The union, the slow way.
      std::map<Time, std::pair<int, int>> changes;
      for (const auto& [from, until] : recorded) ++changes[from].first, --changes[until].first;
      for (const model::Command& each : all.commands) {
        if (each.status == model::Status::ok && &each.device() == ledger.device)
          ++changes[each.start].second, --changes[each.end()].second;
      }
      Time busy = 0, previous = 0;
      int recording = 0, running = 0;
      for (const auto& [time, change] : changes) {
        if (recording > 0 && running > 0) busy += time - previous;
        previous = time, recording += change.first, running += change.second;
      }
      ASSERT_EQ(ledger.busy(), busy);
      for (const Advice& advice : explained.result.advice) ASSERT_LE(advice.saves, sum);
    }
  }
}

}  // namespace
}  // namespace clprof::analysis
