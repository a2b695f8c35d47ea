// Commands that the driver describes itself, as CUPTI does.
#include <gtest/gtest.h>

#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::input {
namespace {

struct Reported : testing::Test {
  static constexpr uint64_t kStart = test::MadeUpLog::kStart;
  static constexpr uint64_t kId = log::kDriverIdBase;
  static constexpr uint32_t kLaunch = 1, kKernel = 2, kCutShort = 3;

  Reported() {
    log.definitions.record(
        log::DeviceRecord{.id = 2, .api = Api::cuda, .name = "gpu", .uses_host_clock = true});
    log.definitions.record(log::QueueRecord{.id = 3, .device = 2, .number = 7});
    log.definitions.string(1, "cuGraphLaunch");
    log.definitions.string(2, "_Z4spinl");
    log::SiteRecord site{
        .id = kLaunch, .api = Api::cuda, .call = 1, .queue = 3, .flags = log::site_flag::kReportedByDriver};
    log.definitions.record(site);
    log.definitions.record(
        site = {.id = kKernel, .api = Api::cuda, .kind = Kind::kernel, .name = 2, .queue = 3});
    site.id = kCutShort;
    site.flags = log::site_flag::kCutShort;
    log.definitions.record(site);
  }

  void ran(uint64_t id, uint64_t start, uint64_t end) {
    log.events.completion(id, {.start = kStart + start, .end = kStart + end}, kKernel);
  }

  std::vector<Command> commands() {
    log.finish();
    return test::Collected(trace.emplace(open_trace(std::vector{scratch / "a"}))).commands;
  }

  test::Scratch scratch;
  test::MadeUpLog log{scratch / "a"};
  std::optional<Trace> trace;
};

TEST_F(Reported, AGraphLaunchGivesARowForEachNode) {
  log.events.call(kId, kLaunch, nullptr, kStart + 10, kStart + 20);
  for (const uint64_t start : {100, 200, 300}) ran(kId, start, start + 5);
  const auto all = commands();
  ASSERT_EQ(all.size(), 3);
  for (uint64_t i = 0; i < all.size(); ++i) {
    const Command& node = all[i];
    EXPECT_EQ(
        std::tie(*node.site->name, *node.site->call, node.start, node.call_start, node.id, node.call_id),
        std::tuple("spin(long)", "cuGraphLaunch", 100 * (i + 1), 10, i + 1, 1));
  }
}

TEST_F(Reported, TimesMayComeBeforeTheCallReturns) {
  log.events.call_entered(kId, kLaunch, nullptr, kStart + 10);
  ran(kId, 15, 18);
  log.events.call_returned(kId, kStart + 20, 0);
  const auto all = commands();
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].call_end, 20);
}

TEST_F(Reported, AnEarlyCommandKeepsItsShapeLongAfterItsChunk) {
  const Shape shape{.global = {64, 2, 1}, .block = {32, 1, 1}};
  log.events.call_entered(kId, kLaunch, nullptr, kStart + 10);
  log.events.completion(kId, {.start = kStart + 15, .end = kStart + 18}, kKernel, &shape);
  for (uint64_t i = 1; i <= 60'000; ++i) ran(kId + i, 100 + i, 101 + i);
  log.events.call_returned(kId, kStart + 20, 0);
  EXPECT_EQ(commands().back().shape, shape);
}

TEST_F(Reported, ACommandThatSeemsToPrecedeItsCallKeepsItsLink) {
  log.events.call(kId, kLaunch, nullptr, kStart + 100, kStart + 120);
  ran(kId, 90, 97);
  const Command command = commands().at(0);
  EXPECT_EQ(std::tie(command.start, command.duration, command.call_id), std::tuple(100, 7, 1));
}

TEST_F(Reported, NoCallNoCommandAndNoTimes) {
  ran(kId, 50, 60);
  log.events.call_entered(kId + 1, kLaunch, nullptr, kStart + 100);
  log.events.call_returned(kId + 1, kStart + 110, log::kNoCommand);
  log.events.completion(kId + 2, {}, kKernel);
  log.events.completion(kId + 3, {}, kCutShort);
  const auto all = commands();
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(std::tie(all[0].start, all[0].call_start), std::tuple(50, kNoTime));
  EXPECT_EQ(std::tie(all[1].status, all[2].status), std::tuple(Status::invalid, Status::unfinished));
}

TEST_F(Reported, WallTimeCountsOnlyTheWindows) {
  for (const auto& [time, is_open] :
       {std::pair(0, false), {100, true}, {150, false}, {400, true}, {430, false}}) {
    log.definitions.record(log::WindowRecord{kStart + time, is_open});
  }
  log.events.time(kStart + 1000);
  commands();
  EXPECT_EQ(trace->wall_time(), 80);
  EXPECT_EQ(trace->recorded_until(440).length(), 90);
}

}  // namespace
}  // namespace clprof::input
