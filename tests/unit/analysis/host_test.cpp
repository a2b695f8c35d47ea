#include <gmock/gmock.h>

#include "analysis/host/host_summary.hpp"
#include "explained.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

using namespace test;
using log::ThreadState;
using testing::ElementsAre;

std::map<std::string, HostRow> host_rows(const std::string& path, const std::string& by,
                                         const model::Filter& filter = {}) {
  model::Trace trace = input::open_trace({path}, filter);
  std::map<std::string, HostRow> rows;
  for (const HostRow& row : summarize_host(trace, by).rows) rows[row.name] = row;
  return rows;
}

const Part& largest_steady_host_part(const Explained& explained) {
  return *std::ranges::find_if(explained.result.devices.at(0).parts, [](const Part& part) {
    return part.cause == Cause::host && part.phase == Phase::steady;
  });
}

// Most samples fall in the wait, and the last one before each gap does. None of them may be put in the gap.
TEST(HostSamples, OnlyThoseThatFallInAGapSplitIt) {
  MadeUpRun run;
  for (int step = 0; step < 41; ++step) {
    run.launch({1}, 3 * kMilli);
    run.sample(2, ThreadState::blocked);
    run.wait(2);
    run.host(kMilli / 2);
    run.sample(step % 4 == 0 ? 3 : 4);
    run.host(kMilli / 2);
  }
  run.launch({1}, 3 * kMilli);
  run.wait(2);
  const Explained explained(run);
  const Part& part = largest_steady_host_part(explained);
  ASSERT_EQ(part.running.size(), 2);
  EXPECT_EQ(part.running[0].place->source, line(4));
  EXPECT_EQ(part.running[1].place->source, line(3));
  EXPECT_NEAR(part.running[0].time, 0.75 * part.time, 0.03 * part.time);
  EXPECT_NEAR(part.running[0].time + part.running[1].time, part.time, 2);
  EXPECT_THAT(explained.advice(), testing::Contains("host_work app.py:4"));
}

TEST(HostSamples, ANativeProgramsGapsGetTheRangeAndTheState) {
  MadeUpRun run;
  for (int step = 0; step < 10; ++step) {
    run.launch({1}, kMicro);
    const uint64_t range = run.log.next_call();
    run.log.events.call_entered(range + 1000, run.log.site("read input", Kind::range, 0), nullptr,
                                MadeUpLog::kStart + run.now);
    run.host(kMilli);
    run.sample(0, ThreadState::blocked);
    run.host(5 * kMilli);
    run.log.events.call_returned(range + 1000, MadeUpLog::kStart + run.now, 0);
  }
  const Explained explained(run);
  EXPECT_THAT(largest_steady_host_part(explained).running.at(0).describe(),
              testing::EndsWith(" ms in the range read input (blocked)"));
}

// A program that is looked at each millisecond. Times are in microseconds.
struct Sampled {
  struct Look {
    uint64_t running = 0;  // the thread's, since the look before, as is the next
    uint64_t queued = 0;
    uint64_t late = 0;
    uint64_t sampler_queued = 0;
  };

  Sampled() { run.launch({1}, kMicro); }
  void look(uint32_t line, ThreadState state, Look facts) {
    std::array<uint8_t, 2 * log::kMaxVarint> bytes{};
    const std::string times(bytes.data(), log::put_varint(log::put_varint(bytes.data(), facts.running / 100),
                                                          facts.queued / 100 + 1));
    run.sample(line, state,
               {.times = times, .late = facts.late, .queued_plus_one = facts.sampler_queued + 1});
    run.host(kMilli);
  }
  std::map<std::string, HostRow> rows() { return host_rows(run.finish(), "line"); }

  MadeUpRun run;
};

TEST(HostSamples, LateLooksThatFindTheThreadAsleepStandForWhatItRan) {
  Sampled program;
  for (int i = 0; i < 1000; ++i) {
    const uint64_t late = i % 10 > 2 ? 200 : 0;
    i % 10 == 1
        ? program.look(3, ThreadState::running, {.running = 700})
        : program.look(4, ThreadState::blocked, {.running = 700, .late = late, .sampler_queued = late});
  }
  const auto rows = program.rows();
  EXPECT_NEAR(rows.at(line(3)).total, 700 * kMilli, 5 * kMilli);
  EXPECT_NEAR(rows.at(line(4)).total, 300 * kMilli, 5 * kMilli);
  EXPECT_EQ(rows.at(line(3)).samples, 100);
}

TEST(HostSamples, PunctualLooksAreNotMovedToAnotherLine) {
  Sampled program;
  for (int i = 0; i < 100; ++i)
    program.look(i % 10 == 1 ? 3 : 4, i % 10 == 1 ? ThreadState::running : ThreadState::blocked,
                 {.running = 700});
  EXPECT_EQ(program.rows().at(line(4)).total, 90 * kMilli);
}

TEST(HostSamples, AThreadThatIsReadyWhereItSleepsIsWaitingForAProcessor) {
  Sampled program;
  for (int i = 0; i < 1000; ++i) {
    program.look(i % 10 < 8 ? 4 : 3, i % 10 == 0 ? ThreadState::blocked : ThreadState::running,
                 {.running = 200, .queued = 700});
  }
  const auto rows = program.rows();
  EXPECT_NEAR(rows.at(line(3)).total, 200 * kMilli, 5 * kMilli);
  EXPECT_NEAR(rows.at(line(4)).total, 100 * kMilli, 5 * kMilli);
  EXPECT_NEAR(rows.at("(waiting for a processor)").total, 700 * kMilli, 5 * kMilli);
}

TEST(HostSamples, AnAbsenceIsAStopOnlyIfNothingElseExplainsIt) {
  const auto is_stop = [](Sampled::Look after) {
    Sampled program;
    program.look(3, ThreadState::running, {});
    program.run.host(900 * kMilli);
    program.look(3, ThreadState::running, after);
    const auto rows = program.rows();
    EXPECT_EQ(rows.at(line(3)).samples, 2);
    return rows.contains("(stopped)") && rows.at("(stopped)").total == 900 * kMilli;
  };
  EXPECT_TRUE(is_stop({.running = 1000, .late = 900'000}));
  EXPECT_FALSE(is_stop({.running = 1000, .late = 900'000, .sampler_queued = 890'000}));
  EXPECT_FALSE(is_stop({.running = 900'000, .late = 900'000}));
}

TEST(HostSummary, RangesAreMeasuredWithOrWithoutLaunches) {
  MadeUpRun run;
  run.range("step", [&] {
    run.range("load", [&] { run.host(3 * kMilli); });
    run.range("step", [&] { run.host(kMilli); });
    run.range("solve", [&] {
      run.launch({1}, 2 * kMilli);
      run.wait(2);
    });
    run.host(kMilli);
  });
  const uint64_t solving = 2 * kMilli + MadeUpRun::kLatency + MadeUpRun::kWake;
  const auto rows = host_rows(run.finish(), "range");
  const auto figures = [&](const char* name) {
    const HostRow& row = rows.at(name);
    return std::vector<uint64_t>{row.calls.value_or(0), static_cast<uint64_t>(row.total),
                                 static_cast<uint64_t>(row.self),
                                 static_cast<uint64_t>(row.idle.value_or(0))};
  };
  EXPECT_THAT(figures("load"), ElementsAre(1, 3 * kMilli, 3 * kMilli, 3 * kMilli));
  EXPECT_THAT(figures("solve"), ElementsAre(1, solving, solving, solving - 2 * kMilli));
  EXPECT_THAT(figures("step"), ElementsAre(2, 5 * kMilli + solving, 2 * kMilli, 3 * kMilli + solving));
}

TEST(HostSummary, ASampleIsCutToTheFiltersTimes) {
  MadeUpRun run(log::Api::opencl, {.pid = 70});
  run.launch({1}, kMicro);
  run.sample(3);
  run.host(10 * kMilli);
  run.sample(4);
  run.host(10 * kMilli);
  const auto rows = host_rows(
      run.finish(), "line", {.from = 8 * kMilli + MadeUpRun::kCall, .until = 13 * kMilli + MadeUpRun::kCall});
  EXPECT_EQ(rows.at(line(3)).total, 3 * kMilli);
  EXPECT_EQ(rows.at(line(4)).total, 2 * kMilli);
}

TEST(HostSummary, AnEstimateHasOnlyTheDigitsThatItsSamplesSupport) {
  EXPECT_EQ(format_estimate(34'567'000, 3), "~30 ms");
  EXPECT_EQ(format_estimate(2'134'000'000, 213), "~2.1 s");
  EXPECT_EQ(format_estimate(996'000'000, 99), "~1.0 s");
}

// Three ranks, each with a device of its own. `step` plays one rank's part before each of 20 exchanges.
struct Job {
  Job(const char* collective, uint64_t length, auto&& step, int64_t clock_error = 0) {
    std::deque<MadeUpRun> runs;
    std::vector<std::string> paths;
    for (uint32_t rank = 0; rank < 3; ++rank) {
      const std::string host = "node" + std::to_string(rank);
      MadeUpRun& run = runs.emplace_back(
          log::Api::opencl,
          log::ProcessRecord{.host = host,
                             .start_wall_time = MadeUpLog::kWall + (rank == 0 ? clock_error : 0),
                             .rank_plus_one = rank + 1});
      for (uint64_t i = 1; i <= 20; ++i) {
        step(run, rank, i);
        run.exchange({9, collective, Kind::communication, 0}, 3, kMilli + i * length);
      }
      paths.push_back(run.finish());
    }
    explained.emplace(paths, model::Filter());
  }

  std::optional<uint32_t> slowest() const {
    const auto& straggler = explained->result.straggler;
    return straggler ? std::optional(straggler->rank) : std::nullopt;
  }

  std::optional<Explained> explained;
};

TEST(Collectives, TheOthersWaitForADeviceWithMoreWork) {
  const Job job("MPI_Allreduce", 9100 * kMicro, [](MadeUpRun& run, uint32_t rank, uint64_t) {
    run.launch({1}, (rank == 2 ? 9 : 5) * kMilli);
    run.wait(2);
  });
  EXPECT_THAT(job.explained->advice(), ElementsAre("unbalanced_rank app.py:1"));
  // Equal shares of 5, 5 and 9 ms take a third of 19 ms each.
  EXPECT_NEAR(job.explained->result.advice.back().saves, 20 * (9 - 19 / 3.0) * kMilli, 10);
}

TEST(Collectives, TheSlowestIsFoundThoughItsMachinesClockIsOff) {
  const auto step = [](MadeUpRun& run, uint32_t rank, uint64_t) {
    run.launch({1}, (rank == 0 ? 2 : 1) * kMilli);
    run.wait(2);
    run.sample(3);
    run.host(rank == 1 ? 4 * kMilli : 0);
    run.sample(9);
  };
  for (const int64_t error : {0, 50'000'000, -50'000'000}) {
    const Job job("MPI_Barrier", 5100 * kMicro, step, error);
    EXPECT_EQ(job.slowest(), 1);
    EXPECT_EQ(job.explained->result.advice.at(0).rule, "slowest_rank");
  }
}

// While the others wait, its device is busy, though with no more work than theirs.
TEST(Collectives, ARankThatStartsItsKernelLateIsLateOnTheHost) {
  const Job job("MPI_Allreduce", 12100 * kMicro, [](MadeUpRun& run, uint32_t rank, uint64_t) {
    run.sample(3);
    run.host(rank == 1 ? 3 * kMilli : 0);
    run.launch({1}, 9 * kMilli);
    run.host(kMilli);
    run.sample(2, ThreadState::blocked);
    run.wait(2);
  });
  EXPECT_THAT(job.explained->advice(), testing::Contains("slowest_rank app.py:3"));
  EXPECT_THAT(job.explained->advice(), testing::Not(testing::Contains("unbalanced_rank app.py:1")));
}

TEST(Collectives, NoneIsSlowestIfTheyTakeTurns) {
  const Job job("MPI_Barrier", 5100 * kMicro, [](MadeUpRun& run, uint32_t rank, uint64_t step) {
    run.launch({1}, (step % 3 == rank ? 5 : 1) * kMilli);
    run.wait(2);
  });
  EXPECT_EQ(job.slowest(), std::nullopt);
}

TEST(Collectives, ComputingHidesAnNcclKernel) {
  MadeUpRun run(log::Api::cuda);
  run.launch({.line = 1, .name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL", .queue = 2}, 5 * kMilli);
  run.launch({2}, 2 * kMilli);
  run.wait(3, 2);
  const Explained explained(run);
  EXPECT_EQ(explained.time(Cause::kernel), 2 * kMilli);
  EXPECT_EQ(explained.time(Cause::communication, line(1)), 3 * kMilli);
  EXPECT_THAT(explained.advice(), ElementsAre("communication app.py:1"));
}

}  // namespace
}  // namespace clprof::analysis
