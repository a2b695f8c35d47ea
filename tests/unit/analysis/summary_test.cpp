#include "analysis/summary/groups.hpp"

#include <gtest/gtest.h>

#include <random>

#include "analysis/summary/busy_time.hpp"
#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::analysis {
namespace {

using log::Kind;

TEST(Distribution, IsExactThenWithinItsStatedError) {
  std::mt19937_64 random(6);
  for (const unsigned bits : {5, 12, 30, 59}) {
    std::vector<int64_t> values(2001);
    Distribution distribution;
    for (int64_t& value : values) distribution.add(value = static_cast<int64_t>(random() >> (64 - bits)));
    std::ranges::sort(values);
    EXPECT_EQ(distribution.median(), values[1000]);
    EXPECT_EQ(distribution.percentile(99), values[1980]);
    distribution.keep_only_counts();
    EXPECT_NEAR(distribution.median(), values[1000], values[1000] * 0.004);
    EXPECT_NEAR(distribution.percentile(99), values[1980], values[1980] * 0.004);
  }
}

TEST(Summary, GroupsOnlyValidTimes) {
  const test::Scratch scratch;
  test::MadeUpLog log(scratch / "a");
  const uint32_t first = log.site("add"), second = log.site("add", Kind::kernel, 2);
  log.command(first, 10, 100, 200);
  log.command(second, 20, 100, 600);
  log.command(first, 30, 900, 800);
  log.command(log.site("", Kind::copy_h2d, 1, {.bytes = 4000}), 40, 1000, 1200);
  log.finish();
  model::Trace trace = input::open_trace({scratch / "a"});
  GroupTotals summary(trace.model(), groupings().front());
  trace.read({&summary});
  const std::vector<SummaryRow> rows = summary.rows();
  ASSERT_EQ(rows.size(), 2);
  const SummaryRow& add = rows[0];
  EXPECT_EQ(std::tie(add.name, add.calls, add.total, add.min, add.median, add.p99, add.max, add.percent),
            std::tuple("add", 2, 600, 100, 300, 500, 500, 75.0));
  EXPECT_EQ(add.bandwidth(), std::nullopt);
  EXPECT_EQ(rows[1].name, "copy host to device");
  EXPECT_EQ(rows[1].bandwidth(), 2e10);
}

TEST(Summary, BusyTimeIsTheUnionAndTotalsStayExactPastTheLimit) {
  const test::Scratch scratch;
  test::MadeUpLog log(scratch / "a");
  const uint32_t site = log.site("k");
  std::mt19937 random(7);
  std::vector<bool> is_busy(300'000);
  Time total = 0;
  for (uint64_t called = 1; called <= 5000; ++called) {
    const uint64_t start = 5000 + random() % 290'000, duration = random() % 100;
    log.command(site, called, start, start + duration);
    std::fill_n(is_busy.begin() + start, duration, true);
    total += duration;
  }
  log.finish();
  model::Trace trace = input::open_trace({scratch / "a"});
  model::Timeline timeline(BusyTime::kStreams);
  BusyTime busy(trace, timeline);
  GroupTotals summary(trace.model(), groupings().front(), 2000);
  trace.read({&timeline, &busy, &summary});
  EXPECT_EQ(busy.result().at(0).busy, std::count(is_busy.begin(), is_busy.end(), true));
  EXPECT_EQ(summary.rows().at(0).total, total);
  EXPECT_FALSE(summary.rows().at(0).quantiles_are_exact);
}

}  // namespace
}  // namespace clprof::analysis
