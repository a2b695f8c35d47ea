#include <gtest/gtest.h>

#include "analysis/live/snapshot.hpp"
#include "analysis/memory/memory_use.hpp"
#include "analysis/summary/summary.hpp"
#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::analysis {
namespace {

class DeviceMemoryOf : public testing::Test {
 protected:
  static constexpr uint64_t kStart = test::MadeUpLog::kStart;

  // A process that allocates at one time, and exits at another without freeing.
  void add_process(uint64_t bytes, uint64_t allocated, uint64_t ended) {
    test::MadeUpLog log(paths.emplace_back(scratch / std::to_string(paths.size())));
    log.events.allocation(kStart + allocated, log.define({.kind = log::Kind::allocation, .device = 1}), 1,
                          bytes);
    log.events.time(kStart + ended);
    log.finish();
  }

  void add_refusal(const std::string& call, uint64_t bytes, int32_t error) {
    test::MadeUpLog log(paths.emplace_back(scratch / std::to_string(paths.size())));
    const uint32_t site = log.define(
        {.kind = log::Kind::allocation, .call = log.string(call), .shape = {.bytes = bytes}, .device = 1});
    log.events.call_entered(1, site, nullptr, kStart + 1);
    log.events.call_returned(1, kStart + 2, error);
    log.finish();
  }

  // The peak, and what is held at the end. Every command must give the same.
  std::pair<int64_t, int64_t> peak_and_end() {
    model::Trace trace = input::open_trace(paths);
    const DeviceUseOfMemory device = measure_memory(trace, {Moment::end}).use.devices.at(0);
    const DeviceMemory::Amount& amount = device.totals.at(MemoryLevel::driver);
    EXPECT_EQ(device.own.held, amount.now);
    EXPECT_EQ(summarize(trace, groupings().front()).memory.at(0).at(MemoryLevel::driver).peak, amount.peak);
    input::LiveRun run({}, {});
    for (const std::string& path : paths) run.follow(path);
    run.refresh();
    EXPECT_EQ(SnapshotTaker().update(run).memory.at(0).at(MemoryLevel::driver).now, amount.now);
    return {amount.peak, amount.now};
  }

  Moment default_moment() {
    model::Trace trace = input::open_trace(paths);
    return measure_memory(trace, {}).use.moment;
  }

  test::Scratch scratch;
  std::vector<std::string> paths;
};

TEST_F(DeviceMemoryOf, ProcessesInTurnIsNotAddedUp) {
  add_process(300, 10, 20);
  add_process(100, 50, 60);
  add_process(200, 30, 40);
  EXPECT_EQ(peak_and_end(), std::pair(300L, 100L));
}

TEST_F(DeviceMemoryOf, ProcessesThatEndTogetherIsAddedUp) {
  add_process(300, 10, 40);
  add_process(100, 20, 60);
  EXPECT_EQ(peak_and_end(), std::pair(400L, 400L));
}

TEST_F(DeviceMemoryOf, AProcessThatOutlivesOthersCountsWithTheLastOfThem) {
  add_process(1000, 5, 100);
  add_process(300, 10, 20);
  add_process(200, 30, 40);
  EXPECT_EQ(peak_and_end(), std::pair(1300L, 1200L));
}

TEST_F(DeviceMemoryOf, ARefusedSizeOfZeroIsNoFailure) {
  add_process(300, 10, 20);
  add_refusal("clCreateBuffer", 0, model::kInvalidBufferSize);
  add_refusal("clSVMAlloc", 0, model::kObjectAllocationFailure);
  EXPECT_EQ(default_moment(), Moment::peak);
  add_refusal("clCreateBuffer", uint64_t{1} << 50, model::kInvalidBufferSize);
  EXPECT_EQ(default_moment(), Moment::failure);
}

}  // namespace
}  // namespace clprof::analysis
