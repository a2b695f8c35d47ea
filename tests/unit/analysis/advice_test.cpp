// Each rule has a program with its fault, and the same program mended.
#include <gmock/gmock.h>

#include "explained.hpp"

namespace clprof::analysis {
namespace {

using namespace test;
using log::Api;
using testing::ElementsAre;
using testing::IsEmpty;
using Words = std::vector<std::string>;
namespace flag = log::site_flag;

Words advice_for(Api api, int passes, const std::function<void(MadeUpRun&)>& body) {
  MadeUpRun run(api);
  run.host(5 * kMilli);
  run.spend({90, "", Kind::build, 0}, 3 * kMilli);
  run.spend({91, "", Kind::allocation, 0}, kMilli);
  for (int i = 0; i < passes; ++i) body(run);
  run.wait(92);
  run.wait(92, 2);
  run.host(kMilli);
  return Explained(run).advice();
}

MadeUpRun::Call copy(uint32_t line, uint64_t bytes, uint8_t flags = 0, uint32_t queue = 1) {
  return {line, "", Kind::copy_h2d, queue, flags, {.bytes = bytes}};
}

TEST(Advice, HostWork) {
  const auto with = [](uint64_t host_time) {
    return advice_for(Api::opencl, 50, [&](MadeUpRun& run) {
      run.host(host_time);
      run.launch({1}, 2 * kMilli);
    });
  };
  EXPECT_THAT(with(5 * kMilli), ElementsAre("host_work app.py:1"));
  EXPECT_THAT(with(kMilli), IsEmpty());
}

TEST(Advice, AWaitIsDroppedOnlyIfTheHostsWorkDoesNotNeedWhatItRead) {
  const auto with = [](bool reads) {
    return advice_for(Api::opencl, 50, [&](MadeUpRun& run) {
      run.launch({1}, 10 * kMilli);
      reads ? void(run.launch({2, "", Kind::copy_d2h, 1, flag::kBlocking, {.bytes = 64}}, kMicro))
            : run.wait(2);
      run.wait(3);  // it finds nothing to wait for
      run.host(3 * kMilli);
    });
  };
  EXPECT_THAT(with(false), ElementsAre("sync_in_loop app.py:2", "host_work app.py:1"));
  EXPECT_THAT(with(true), ElementsAre("host_work app.py:1"));
}

TEST(Advice, WaitingOnceAfterTheLoopDoesNotHideTheKernelsBehindWhatFollows) {
  MadeUpRun run;
  for (int i = 0; i < 50; ++i) {
    run.launch({1}, 10 * kMilli);
    run.wait(2);
  }
  run.host(400 * kMilli);
  EXPECT_THAT(Explained(run).advice(), IsEmpty());
}

TEST(Advice, DataLoader) {
  const auto with = [](const std::string& range) {
    return advice_for(Api::cuda, 20, [&](MadeUpRun& run) {
      run.range(range, [&] { run.host(5 * kMilli); });
      run.launch({1}, kMilli);
    });
  };
  EXPECT_THAT(with("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"),
              ElementsAre(testing::StartsWith("data_loader")));
  EXPECT_THAT(with("other"), ElementsAre("host_work app.py:1"));
}

TEST(Advice, LargeCopies) {
  const auto with = [](uint64_t duration) {
    return advice_for(Api::cuda, 20, [&](MadeUpRun& run) {
      run.launch(copy(1, 1 << 30), duration);
      run.launch({2}, kMilli);
    });
  };
  EXPECT_THAT(with(50 * kMilli), ElementsAre("large_copies app.py:1"));
  EXPECT_THAT(with(10 * kMicro), IsEmpty());
}

TEST(Advice, ALibrarysSetUpIsNoAllocationInALoop) {
  const auto with = [](int long_calls) {
    return advice_for(Api::cuda, 10, [&](MadeUpRun& run) {
      run.launch({1}, kMilli);
      run.spend({2, "", Kind::allocation, 0}, long_calls-- > 0 ? 2000 * kMilli : kMicro);
    });
  };
  EXPECT_THAT(with(3), IsEmpty());
  EXPECT_THAT(with(10), ElementsAre("allocation_in_loop app.py:2"));
}

TEST(Advice, FasterKernelsSaveNothingWhileTheHostNeverWaits) {
  const auto with = [](uint64_t host_time) {
    return advice_for(Api::cuda, 2000, [&](MadeUpRun& run) {
      run.launch({1, "ampere_sgemm_128x64_nn"}, 120 * kMicro);
      run.host(host_time);
    });
  };
  EXPECT_THAT(with(0), ElementsAre("no_tensor_cores app.py:1"));
  EXPECT_THAT(with(190 * kMicro), ElementsAre("launch_bound app.py:1"));
}

TEST(Advice, SlowStart) {
  const auto with = [](uint64_t pause) {
    MadeUpRun run;
    run.launch({1, "set_up"}, kMilli);
    run.host(pause);
    for (int i = 0; i < 100; ++i) run.launch({2}, kMilli);
    return Explained(run).advice();
  };
  EXPECT_THAT(with(100 * kMilli), ElementsAre("slow_start app.py:2"));
  EXPECT_THAT(with(kMilli), IsEmpty());
}

TEST(Advice, LaunchBound) {
  const auto with = [](uint64_t duration) {
    return advice_for(Api::cuda, 500, [&](MadeUpRun& run) {
      run.host(30 * kMicro);
      run.launch({1}, duration);
      run.host(10 * kMicro);
      run.launch({2, "other"}, duration);
    });
  };
  EXPECT_THAT(with(3 * kMicro), ElementsAre("launch_bound app.py:1"));
  EXPECT_THAT(with(300 * kMicro), IsEmpty());
}

TEST(Advice, WaitInALoop) {
  const auto with = [](uint64_t duration) {
    return advice_for(Api::opencl, 500, [&](MadeUpRun& run) {
      run.launch({1}, duration);
      run.wait(2);
      run.host(20 * kMicro);
    });
  };
  EXPECT_THAT(with(50 * kMicro), ElementsAre("sync_in_loop app.py:2"));
  EXPECT_THAT(with(5 * kMilli), IsEmpty());
}

TEST(Advice, BlockingCopyInALoop) {
  const auto with = [](uint8_t flags) {
    return advice_for(Api::opencl, 500, [&](MadeUpRun& run) {
      run.launch({1}, 100 * kMicro);
      run.launch(copy(2, 4, flags), kMicro);
      run.host(20 * kMicro);
    });
  };
  EXPECT_THAT(with(flag::kBlocking), ElementsAre("sync_in_loop app.py:2"));
  EXPECT_THAT(with(0), IsEmpty());
}

TEST(Advice, ASynchronousCudaCopyWithinTheDeviceIsNoWait) {
  const auto with = [](Kind kind) {
    return advice_for(Api::cuda, 500, [&](MadeUpRun& run) {
      run.launch({1}, 100 * kMicro);
      run.launch({2, "", kind, 1, flag::kBlocking, {.bytes = 1 << 20}}, kMicro);
      run.host(20 * kMicro);
    });
  };
  EXPECT_THAT(with(Kind::copy_d2h), testing::Contains("sync_in_loop app.py:2"));
  EXPECT_THAT(with(Kind::copy_d2d), testing::Each(testing::Not(testing::StartsWith("sync_in_loop"))));
}

TEST(Advice, SmallCopies) {
  const auto with = [](int copies, uint8_t flags) {
    return advice_for(Api::opencl, 20, [&](MadeUpRun& run) {
      for (int i = 0; i < copies; ++i) run.launch(copy(1, 6400 / copies, flags), 4 * kMicro);
      run.launch({2}, kMilli);
    });
  };
  EXPECT_THAT(with(100, 0), ElementsAre("small_copies app.py:1"));
  EXPECT_THAT(with(100, flag::kBlocking), ElementsAre("small_copies app.py:1"));
  EXPECT_THAT(with(1, 0), IsEmpty());
}

TEST(Advice, PageableCopiesAndCopiesThatNeverOverlap) {
  const auto with = [](log::Memory memory, uint32_t queue) {
    return advice_for(Api::cuda, 20, [&](MadeUpRun& run) {
      MadeUpRun::Call call = copy(1, 8 << 20, 0, queue);
      call.from_memory = memory;
      run.launch(call, kMilli);
      run.launch({2}, 2 * kMilli);
    });
  };
  EXPECT_THAT(with(log::Memory::pageable, 1), ElementsAre("pageable_copies app.py:1"));
  EXPECT_THAT(with(log::Memory::pinned, 1), ElementsAre("no_overlap app.py:1"));
  EXPECT_THAT(with(log::Memory::pinned, 2), IsEmpty());
  EXPECT_THAT(with(log::Memory::pageable, 2), IsEmpty());
}

TEST(Advice, BuildsAndAllocationsInALoop) {
  const auto with = [](Kind kind, uint64_t duration) {
    return advice_for(Api::opencl, 100, [&](MadeUpRun& run) {
      run.spend({1, "", kind, 0}, 5 * kMilli);
      run.launch({2}, duration);
    });
  };
  EXPECT_THAT(with(Kind::build, kMilli), ElementsAre("build_in_loop app.py:1"));
  EXPECT_THAT(with(Kind::allocation, kMilli), ElementsAre("allocation_in_loop app.py:1"));
  // The device has enough to do meanwhile.
  EXPECT_THAT(with(Kind::build, 6 * kMilli), IsEmpty());
  EXPECT_THAT(with(Kind::allocation, 6 * kMilli), IsEmpty());
}

TEST(Advice, SmallWorkGroups) {
  const auto with = [](uint64_t items, uint32_t group, const char* name = "work") {
    return advice_for(Api::cuda, 20, [&](MadeUpRun& run) {
      run.launch({.line = 1, .name = name, .shape = {.global = {items, 1, 1}, .block = {group, 1, 1}}},
                 kMilli);
    });
  };
  EXPECT_THAT(with(1 << 20, 4), ElementsAre("small_work_groups app.py:1"));
  EXPECT_THAT(with(1024, 256), ElementsAre("small_work_groups app.py:1"));
  EXPECT_THAT(with(64, 0), ElementsAre("small_work_groups app.py:1"));
  EXPECT_THAT(with(1 << 20, 256), IsEmpty());
  EXPECT_THAT(with(1 << 20, 0), IsEmpty());
  EXPECT_THAT(with(1024, 256, "ncclDevKernel_AllReduce"), ElementsAre("communication app.py:1"));
}

TEST(Advice, EachFigureIsOfTheKernelThatItNames) {
  MadeUpRun run(Api::cuda);
  const log::Shape few{.global = {256, 1, 1}, .block = {256, 1, 1}};
  for (int i = 0; i < 40; ++i) {
    run.launch({.line = 1, .name = "big", .shape = few}, 10 * kMilli);
    for (int j = 0; j < 4; ++j) run.launch({.line = 1, .name = "little", .shape = few}, kMilli);
  }
  const Explained found(run);
  ASSERT_EQ(found.result.advice.size(), 2);
  EXPECT_THAT(found.result.advice[0].title, testing::StartsWith("big leaves"));
  EXPECT_THAT(found.result.advice[0].evidence,
              testing::StartsWith("In the steady state it ran 40 times, for 400 ms"));
  EXPECT_THAT(found.result.advice[1].evidence,
              testing::StartsWith("In the steady state it ran 160 times, for 160 ms"));
}

TEST(Advice, TheKernelThatTakesTheTimeComesFirst) {
  MadeUpRun run;
  for (int i = 0; i < 100; ++i) {
    run.launch({.line = 3, .name = "noise", .shape = {.global = {8192, 16, 1}, .block = {128, 1, 1}}},
               9 * kMilli);
    run.launch({4, "predict"}, kMilli);
  }
  const Explained found(run);
  ASSERT_EQ(found.result.advice.size(), 1);
  const Advice& advice = found.result.advice[0];
  EXPECT_EQ(advice.title, "noise takes 90% of the device time at app.py:3");
  EXPECT_EQ(advice.saves, 450 * kMilli);
  EXPECT_THAT(advice.evidence, testing::HasSubstr("100 times, for 9.00 ms each and 900 ms in all, with 8,192 "
                                                  "x 16 work-items in work-groups of 128 x 1."));
  EXPECT_THAT(found.result.headline, testing::HasSubstr(advice.title));
}

TEST(Advice, AKernelThatTheHostNeverWaitsForIsNotWorthHalving) {
  MadeUpRun run;
  for (int i = 0; i < 100; ++i) {
    run.launch({1}, kMilli);
    run.host(2 * kMilli);
  }
  const Explained found(run);
  ASSERT_EQ(found.result.advice.size(), 1);
  EXPECT_EQ(found.result.advice[0].rule, "host_work");
}

TEST(Advice, HalvingAKernelSavesOnlyWhatNoOtherQueueHides) {
  MadeUpRun run;
  for (int i = 0; i < 20; ++i) {
    run.launch({1, "hidden", Kind::kernel, 2}, 9 * kMilli);
    run.launch({2, "first"}, 6 * kMilli);
    run.launch({3, "second"}, 4 * kMilli);
    run.wait(4);
    run.wait(5, 2);
  }
  const Explained found(run);
  ASSERT_EQ(found.result.advice.size(), 1);
  const Advice& advice = found.result.advice[0];
  EXPECT_THAT(advice.title, testing::StartsWith("first takes 32%"));
  EXPECT_NEAR(advice.saves, 20 * kMilli, 200 * kMicro);
  EXPECT_THAT(advice.change,
              testing::HasSubstr("for second; almost nothing for hidden, which other work hides."));
}

TEST(Advice, ALongDelayWithNoKnownCauseIsSaidToBeUnexplained) {
  MadeUpRun run;
  for (int i = 0; i < 10; ++i) {
    run.launch({1}, kMilli, run.now + 40 * kMilli);
    run.wait(2);
  }
  EXPECT_THAT(Explained(run).result.limits,
              testing::Contains(testing::StartsWith("No advice covers 400 ms of launch latency")));
}

TEST(Advice, OnlyBuildsOfOneSourceAreCalledRepeated) {
  const auto title = [](auto name_of) {
    MadeUpRun run;
    for (int i = 0; i < 20; ++i) {
      run.spend({1, name_of(i), Kind::build, 0}, 5 * kMilli);
      run.launch({2}, kMilli);
    }
    return Explained(run).result.advice.at(0).title;
  };
  EXPECT_EQ(title([](int) { return "program 7"; }), "A build is repeated at app.py:1");
  EXPECT_EQ(title([](int i) { return "program " + std::to_string(i); }),
            "Each pass builds a new program at app.py:1");
  EXPECT_EQ(title([](int) { return ""; }), "Programs are built in the loop at app.py:1");
}

TEST(Advice, PinningGainsNothingWhereTheBusIsAlreadyFull) {
  const auto with = [](uint64_t bytes) {
    return advice_for(Api::cuda, 20, [&](MadeUpRun& run) {
      run.launch({1, "", Kind::copy_h2d, 1, 0, {.bytes = bytes}, log::Memory::pageable}, kMilli);
      run.launch({2}, kMilli);
    });
  };
  EXPECT_THAT(with(8'000'000), ElementsAre("pageable_copies app.py:1"));
  EXPECT_THAT(with(48'000'000), ElementsAre("large_copies app.py:1"));
}

TEST(Advice, ProductsOffTheTensorCores) {
  const auto with = [](const char* name) {
    return advice_for(Api::cuda, 20, [&](MadeUpRun& run) { run.launch({1, name}, kMilli); });
  };
  EXPECT_THAT(with("ampere_sgemm_128x64_nn"), ElementsAre("no_tensor_cores app.py:1"));
  EXPECT_THAT(with("ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_nn"), IsEmpty());
  EXPECT_THAT(with("my_gemm"), IsEmpty());
}

}  // namespace
}  // namespace clprof::analysis
