// The truth of a forecast is a second made-up run, of the program as changed.
#include "analysis/forecast/forecast.hpp"

#include <gmock/gmock.h>

#include <random>

#include "made_up_run.hpp"
#include "support/error.hpp"

namespace clprof::analysis {
namespace {

using namespace test;
using testing::HasSubstr;
using Paths = std::vector<std::string>;
// Is told whether to play the changed program.
using Versions = std::function<void(MadeUpRun&, bool)>;

struct Foreseen {
  Foreseen(const Paths& paths, std::vector<Hypothesis> changes, const model::Filter& filter = {})
      : trace(input::open_trace(paths, filter)), result(forecast(trace, std::move(changes), {})) {}

  double wall() const { return static_cast<double>(result.run.forecast.value_or(-1)); }

  model::Trace trace;
  Forecast result;
};

void expect_right(const std::vector<Hypothesis>& changes, const Versions& program, double tolerance = 0.002) {
  MadeUpRun before, after;
  program(before, false);
  program(after, true);
  const Foreseen foreseen({before.finish()}, changes);
  EXPECT_EQ(foreseen.result.run.recorded, before.now);
  EXPECT_EQ(foreseen.result.run.replayed, before.now);
  EXPECT_NEAR(foreseen.wall(), after.now, tolerance * static_cast<double>(after.now));
  EXPECT_LE(foreseen.result.run.low, foreseen.result.run.forecast);
  EXPECT_GE(foreseen.result.run.high, foreseen.result.run.forecast);
}

Hypothesis faster(const std::string& text) { return Hypothesis::speed_up(text); }

TEST(Forecast, AKernelGainsOnlyUntilTheHostIsTheLimit) {
  expect_right({faster("name:work=4")}, [](MadeUpRun& run, bool changed) {
    for (int i = 0; i < 100; ++i) {
      run.launch({1}, changed ? kMilli : 4 * kMilli);
      run.host(3 * kMilli);
      run.wait(2);
    }
  });
}

TEST(Forecast, AHiddenKernelGainsNothingAndCostsOnceItIsNoLongerHidden) {
  for (const uint64_t length : {1, 8}) {
    expect_right({faster(length == 1 ? "name:side=2" : "name:side=0.25")}, [&](MadeUpRun& run, bool changed) {
      for (int i = 0; i < 50; ++i) {
        run.launch({1, "side", Kind::kernel, 2}, (changed ? length : 2) * kMilli);
        run.launch({2}, 5 * kMilli);
        run.wait(3);
        run.wait(4, 2);
      }
    });
  }
}

TEST(Forecast, WithoutAWaitTheHostAndTheDeviceOverlap) {
  expect_right({Hypothesis::no_wait("app.py:2")}, [](MadeUpRun& run, bool changed) {
    for (int i = 0; i < 200; ++i) {
      run.launch({1}, 2 * kMilli);
      if (!changed) run.wait(2);
      run.host(kMilli);
    }
    run.wait(3);
  });
}

TEST(Forecast, ARemovedLineTakesItsCommandAndItsWaitWithIt) {
  expect_right({faster("line:app.py:2=inf")}, [](MadeUpRun& run, bool changed) {
    for (int i = 0; i < 100; ++i) {
      run.launch({1}, kMilli);
      if (!changed)
        run.launch({2, "", Kind::copy_d2h, 1, log::site_flag::kBlocking, {.bytes = 1 << 20}}, kMilli);
      run.host(500 * kMicro);
    }
    run.wait(3);
  });
}

TEST(Forecast, HostCodeIsFoundByItsSamplesItsRangeOrItsCause) {
  for (const char* change : {"line:app.py:7=2", "range:load=2", "cause:host=2"}) {
    SCOPED_TRACE(change);
    const auto program = [](MadeUpRun& run, bool changed) {
      for (int i = 0; i < 40; ++i) {
        run.range("load", [&] {
          for (int look = 0; look < (changed ? 5 : 10); ++look) run.sample(7), run.host(kMilli);
        });
        run.launch({1}, 2 * kMilli);
        run.sample(2, log::ThreadState::blocked);
        run.wait(2);
      }
    };
    expect_right({faster(change)}, program, 0.005);
  }
}

TEST(Forecast, TheRangeOfSampledCodeNarrowsWithMoreSamples) {
  const auto width = [](int steps) {
    MadeUpRun run;
    for (int i = 0; i < steps; ++i) {
      run.sample(7 + i % 2), run.host(kMilli);
      run.launch({1}, kMicro);
      run.sample(2, log::ThreadState::blocked);
      run.wait(2);
    }
    const Forecast::Figures wall = Foreseen({run.finish()}, {faster("line:app.py:7=inf")}).result.run;
    return percent_of(wall.high.value_or(0) - wall.low.value_or(0), wall.recorded);
  };
  EXPECT_NEAR(width(100), 19, 2);
  EXPECT_NEAR(width(2500), 4, 1);
}

TEST(Forecast, ADataLoadersWorkersKeepTheirOwnPace) {
  expect_right(
      {faster("name:work=2")},
      [](MadeUpRun& run, bool changed) {
        for (uint64_t batch = 1; batch <= 40; ++batch) {
          run.range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__",
                    [&] { run.now = batch * 20 * kMilli; });
          run.launch({1}, (changed ? 4 : 8) * kMilli);
          run.wait(2);
        }
      },
      0.006);  // one step of the 40 comes before the pace is known
}

TEST(Forecast, AnEarlierLaunchDoesNotHideADelayThatHoldsTheQueue) {
  expect_right({Hypothesis::no_wait("app.py:2")}, [](MadeUpRun& run, bool changed) {
    uint64_t free = 0;
    for (int i = 0; i < 40; ++i) {
      free = run.launch({1}, kMilli, std::max(run.now, free) + 10 * kMilli);
      if (!changed) run.wait(2);
    }
    run.wait(3);
  });
}

// As when another thread sets a user event every 20 ms.
TEST(Forecast, ADelayWithNoKnownCauseWidensTheRangeToNoGain) {
  MadeUpRun run;
  for (int i = 0; i < 40; ++i) {
    run.launch({1}, 8 * kMilli, run.now + 12 * kMilli);
    run.wait(2);
  }
  const Foreseen foreseen({run.finish()}, {faster("name:work=2")});
  EXPECT_NEAR(foreseen.wall(), run.now - 160 * kMilli, kMilli);
  EXPECT_GE(foreseen.result.run.high, foreseen.result.run.recorded);
  EXPECT_THAT(foreseen.result.doubt, HasSubstr("app.py:1"));
}

// No event tells of this wait, as with CUDA's default stream.
TEST(Forecast, ACommandThatStartsAsAnotherEndsWaitedForIt) {
  expect_right({faster("name:first=2")}, [](MadeUpRun& run, bool changed) {
    for (int i = 0; i < 50; ++i) {
      const uint64_t end = run.launch({1, "first"}, changed ? kMilli : 2 * kMilli);
      run.launch({2, "second", Kind::kernel, 2}, kMilli, end);
      run.wait(3, 2);
    }
  });
}

TEST(Forecast, AFullQueueHoldsTheHost) {
  expect_right({faster("name:work=2")}, [](MadeUpRun& run, bool changed) {
    const uint32_t site = run.log.site("work");
    std::vector<uint64_t> ends;
    for (size_t i = 0; i < 3000; ++i) {
      const uint64_t called = run.now;
      run.now = std::max(run.now, i < 1024 ? 0 : ends[i - 1024]) + MadeUpRun::kCall;
      const uint64_t start = std::max(run.now, ends.empty() ? 0 : ends.back());
      ends.push_back(start + (changed ? 100 : 200) * kMicro);
      run.log.events.completion(run.log.launch(site, called, run.now), {called, called, start, ends.back()});
    }
    // This is longer than what the queue still holds, so it decides when the run ends.
    run.host(400 * kMilli);
  });
}

TEST(Forecast, AThreadThatWaitsForAnotherMovesWithIt) {
  expect_right({faster("name:work=2")}, [](MadeUpRun& run, bool changed) {
    for (uint32_t turn = 0; turn < 10; ++turn) {
      run.log.events.set_thread(70 + turn % 2);
      for (int i = 0; i < 10; ++i) {
        run.launch({1}, changed ? kMilli : 2 * kMilli);
        run.wait(2);
      }
      run.host(100 * kMicro);
    }
  });
}

TEST(Forecast, AnyProgramOfQueuesEventsAndWaitsIsForeseen) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const auto program = [seed](MadeUpRun& run, bool changed) {
      std::mt19937 random(seed);
      std::vector<std::pair<uint64_t, uint64_t>> launches;  // with their ends
      for (int i = 0; i < 300; ++i) {
        const uint32_t choice = i == 0 ? 0 : random() % 10, queue = 1 + random() % 3;
        const uint64_t length = (50 + random() % 2000) * kMicro;
        const bool is_changed = i == 0 || random() % 2 == 0;
        if (choice > 5) {
          choice < 8 ? run.host(length / 2) : run.wait(20 + queue, queue);
          continue;
        }
        uint64_t released = 0;
        if (choice > 3) {
          const auto [call, end] =
              launches[launches.size() - 1 - random() % std::min<size_t>(launches.size(), 4)];
          run.await(call);
          released = end;
        }
        const uint64_t end = run.launch({queue, is_changed ? "changed" : "kept", Kind::kernel, queue},
                                        changed && is_changed ? length / 4 : length, released);
        launches.emplace_back(run.last_call, end);
      }
      for (const uint32_t queue : {1, 2, 3}) run.wait(30, queue);
    };
    expect_right({faster("name:changed=4")}, program, 0.01);
  }
}

// Three ranks meet after each step, and rank 2 has the most to do.
TEST(Forecast, ARankGainsOnlyUntilAnotherIsLast) {
  std::deque<MadeUpRun> ranks;
  Paths paths;
  for (uint32_t rank = 0; rank < 3; ++rank) {
    MadeUpRun& run = ranks.emplace_back(
        log::Api::opencl, log::ProcessRecord{.pid = 7 + rank, .host = "node", .rank_plus_one = rank + 1});
    for (uint64_t step = 1; step <= 20; ++step) {
      run.launch({1}, std::array{2, 6, 10}[rank] * kMilli);
      run.wait(2);
      run.exchange({3, "MPI_Barrier", Kind::communication, 0}, 3, kMilli + step * 10'100 * kMicro);
    }
    paths.push_back(run.finish());
  }
  const auto gain = [&](const char* change) {
    const Foreseen foreseen(paths, {faster(change)});
    EXPECT_EQ(foreseen.result.run.replayed, foreseen.result.run.recorded);
    return (static_cast<double>(foreseen.result.run.recorded) - foreseen.wall()) / kMilli;
  };
  EXPECT_NEAR(gain("rank:2=10"), 20 * 4, 2);
  EXPECT_NEAR(gain("rank:1=10"), 0, 2);
  EXPECT_NEAR(gain("name:work=2"), 20 * 5, 0.1);
}

TEST(Forecast, TheStepAndTheNewLimitAreGiven) {
  MadeUpRun run;
  for (int i = 0; i < 100; ++i) {
    run.launch({1}, 4 * kMilli);
    run.host(3 * kMilli);
    run.wait(2);
  }
  const Paths paths{run.finish()};
  EXPECT_EQ(Foreseen(paths, {}).result.limited_by, "100% kernels");
  const Foreseen foreseen(paths, {faster("name:work=4")});
  const Forecast::Figures step = foreseen.result.step.value_or(Forecast::Figures());
  EXPECT_EQ(step.recorded, 4 * kMilli + MadeUpRun::kLatency + MadeUpRun::kWake);
  EXPECT_EQ(step.replayed, step.recorded);
  EXPECT_EQ(step.forecast, 3 * kMilli + 2 * MadeUpRun::kCall);
  EXPECT_EQ(foreseen.result.limited_by, "100% host code");
}

TEST(Forecast, TimesThatContradictTheWaitsGetNoForecast) {
  MadeUpRun run;
  for (int i = 0; i < 20; ++i) {
    run.launch({1}, 5 * kMilli);
    run.spend({2, "", Kind::sync}, kMilli);  // it returns long before the kernel ends
    run.host(5 * kMilli);
  }
  const Foreseen foreseen({run.finish()}, {faster("name:work=2")});
  EXPECT_THAT(foreseen.result.no_forecast, HasSubstr("contradict"));
  EXPECT_GT(foreseen.result.run.replayed, foreseen.result.run.recorded);
  EXPECT_EQ(foreseen.result.run.forecast, std::nullopt);
}

TEST(Forecast, ARunWithCommandsLeftOutGetsNoForecast) {
  MadeUpRun run;
  for (int i = 0; i < 20; ++i) run.launch({1, i % 2 == 0 ? "even" : "odd"}, kMilli);
  run.wait(2);
  const Paths paths{run.finish()};
  EXPECT_THAT(Foreseen(paths, {}, {.names = {"odd"}}).result.no_forecast, HasSubstr("filters"));
  EXPECT_THROW(Foreseen(paths, {faster("name:absent=2")}), Error);
}

}  // namespace
}  // namespace clprof::analysis
