#include <gtest/gtest.h>

#include <thread>

#include "core/basics/handle_map.hpp"
#include "core/thread/site_table.hpp"

namespace clprof::shim {
namespace {

struct Sites : testing::Test {
  std::vector<Site> defined;
  SiteTable table{[this](const Site& site) {
    defined.push_back(site);
    return static_cast<uint32_t>(defined.size());
  }};

  // What a reader would make of the site's use.
  void expect_round_trip(const Site& site) {
    const SiteUse use = table.find(site);
    const Site& logged = defined.at(use.id - 1);
    ASSERT_EQ(logged.queue, site.queue);
    ASSERT_EQ(use.shape ? *use.shape : logged.shape, site.shape);
  }
};

TEST_F(Sites, ARepeatIsDefinedOnce) {
  for (uint64_t i = 0; i < 1000; ++i) expect_round_trip({.queue = 1, .shape = {.bytes = i % 10}});
  EXPECT_EQ(defined.size(), 10);
}

TEST_F(Sites, EverChangingSizesGoInlineWithoutCrowdingOutOthers) {
  for (uint64_t bytes = 1; bytes < 100'000; ++bytes)
    expect_round_trip({.queue = 1, .shape = {.bytes = bytes}});
  EXPECT_EQ(defined.size(), SiteTable::kMaxShapesPerCall + 1);
  const Site other{.queue = 2, .shape = {.bytes = 5}};
  EXPECT_EQ(table.find(other).shape, nullptr);
}

TEST_F(Sites, StaysRightPastItsBound) {
  for (uint32_t queue = 0; queue < 3 * SiteTable::kMaxEntries; ++queue) {
    expect_round_trip({.queue = queue, .shape = {.bytes = queue % 3}});
  }
}

TEST_F(Sites, LaunchesAreCountedAfreshPastTheBound) {
  const Site site{.queue = 1, .shape = {.bytes = 8}};
  for (uint32_t earlier = 0; earlier < 20; ++earlier) EXPECT_EQ(table.count_launch(site), earlier);
  for (uint32_t queue = 2; queue < 2 * SiteTable::kMaxEntries; ++queue)
    ASSERT_EQ(table.count_launch({.queue = queue, .shape = {.bytes = queue % 3}}), 0);
  for (uint32_t earlier = 0; earlier < 20; ++earlier) EXPECT_EQ(table.count_launch(site), earlier);
  expect_round_trip(site);
}

TEST(HandleMap, ReadersSeeEveryEntryWhileItGrows) {
  static HandleMap<std::atomic<size_t>> map;  // like the shim's, it is never freed
  constexpr size_t kHandles = 5000;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (size_t i = 1; i <= kHandles; ++i) {
          ++map.find_or_add(reinterpret_cast<void*>(i * 16));
          EXPECT_NE(map.find(reinterpret_cast<void*>((i + 1) / 2 * 16)), nullptr);
        }
      });
    }
  }
  size_t entries = 0;
  map.for_each([&](const auto& count) { entries += count == 4; });
  EXPECT_EQ(entries, kHandles);
  EXPECT_EQ(map.find(nullptr), nullptr);
}

}  // namespace
}  // namespace clprof::shim
