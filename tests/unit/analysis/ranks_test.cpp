#include "analysis/ranks.hpp"

#include <gmock/gmock.h>

#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::analysis {
namespace {

class Ranks : public testing::Test {
 protected:
  // A log with no world size, and one command.
  void add(uint32_t rank, std::string_view host, uint64_t duration) {
    test::MadeUpLog log(paths.emplace_back(scratch / std::to_string(paths.size())),
                        {.host = host, .rank_plus_one = rank + 1});
    log.command(log.site("k"), 10, 20, 20 + duration);
    log.finish();
  }

  test::Scratch scratch;
  std::vector<std::string> paths;
};

TEST_F(Ranks, TheLimitOfAlignmentIsStatedOnlyAcrossHosts) {
  add(0, "a", 1);
  add(1, "a", 1);
  EXPECT_FALSE(alignment_limit(input::open_trace(paths)));
  add(2, "b", 1);
  EXPECT_THAT(alignment_limit(input::open_trace(paths)).value_or(""),
              testing::StartsWith("2 hosts are aligned by their wall clocks"));
  EXPECT_FALSE(alignment_limit(input::open_trace(paths, {.ranks = {2}})));
}

TEST_F(Ranks, ThoseThatShareADeviceAreOneGroup) {
  for (const char* host : {"a", "b", "a", "c"}) add(paths.size(), host, 1);
  const model::Trace trace = input::open_trace(paths);
  std::vector<size_t> groups;
  for (const model::Process& process : trace.model().processes) groups.push_back(process.group);
  EXPECT_THAT(groups, testing::ElementsAre(1, 0, 1, 2));
}

TEST_F(Ranks, WithNoWorldSizeThoseBelowTheHighestAreExpected) {
  add(1, "a", 1);
  add(5, "a", 1);
  const MissingRanks missing = missing_ranks(input::open_trace(paths));
  EXPECT_EQ(missing.count(), 4);
  EXPECT_EQ(missing.describe(), "no readable log for ranks 0, 2-4");
}

TEST_F(Ranks, TheProcessesOfOneRankAddUp) {
  add(0, "a", 50);
  add(1, "a", 30);
  add(1, "a", 40);
  add(2, "a", 10);
  model::Trace trace = input::open_trace(paths);
  RankTotals totals(trace);
  trace.read({&totals});
  const RankSpread spread = totals.spread().value_or(RankSpread());
  EXPECT_EQ(spread.ranks, 3);
  EXPECT_EQ(spread.busiest.rank, 1);
  EXPECT_EQ(spread.busiest.total, 70);
  EXPECT_EQ(spread.idlest.rank, 2);
  EXPECT_EQ(spread.median, 50);
}

}  // namespace
}  // namespace clprof::analysis
