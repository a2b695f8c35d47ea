#include <gtest/gtest.h>

#include <map>
#include <random>

#include "scratch.hpp"
#include "support/external_sorter.hpp"
#include "support/id_table.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof {
namespace {

TEST(ExternalSorter, AgreesWithAStableSortHoweverOftenItSpills) {
  using Item = std::array<uint64_t, 2>;
  struct First {
    uint64_t operator()(const Item& item) const { return item[0]; }
  };
  std::mt19937_64 random(3);
  for (const size_t room : {1, 7, 5000, 50'000}) {
    ExternalSorter<Item, First> sorter(room * sizeof(Item));
    std::vector<Item> expected(room == 1 ? 50 : room == 7 ? 500 : 20'000), sorted;
    for (Item& item : expected) sorter.add(item = {random() % 300, random() >> random() % 64});
    std::ranges::stable_sort(expected, {}, First());
    sorter.drain([&](const Item& item) { sorted.push_back(item); });
    EXPECT_EQ(sorted, expected) << room;
  }
}

TEST(ExternalSorter, KeepsEveryByteOfLargeItemsThatComeNearlyInOrder) {
  using Item = std::array<uint64_t, 9>;
  struct First {
    uint64_t operator()(const Item& item) const { return item[0]; }
  };
  std::mt19937_64 random(4);
  ExternalSorter<Item, First> sorter(3000 * sizeof(Item));
  std::vector<Item> expected(10'000), sorted;
  for (Item& item : expected) {
    for (uint64_t& word : item) word = random() % 2 * (random() >> random() % 64);
    item[0] = sorter.size() + random() % 20;
    sorter.add(item);
  }
  std::ranges::stable_sort(expected, {}, First());
  sorter.drain([&](const Item& item) { sorted.push_back(item); });
  EXPECT_EQ(sorted, expected);
}

TEST(ExternalSorter, CanBeDrainedAPieceAtATime) {
  for (const size_t room : {7, 5000}) {
    ExternalSorter<uint64_t, decltype([](uint64_t item) { return item; })> sorter(room * sizeof(uint64_t));
    for (uint64_t i = 0; i < 1000; ++i) sorter.add(i * 7 % 1000);
    uint64_t next = 0;
    for (const uint64_t limit : {0, 1, 1, 600, 1000}) {
      sorter.drain_while([&](uint64_t key) { return key < limit; },
                         [&](uint64_t item) { EXPECT_EQ(item, next++); });
      EXPECT_EQ(next, limit);
    }
  }
}

TEST(IdTable, AgreesWithAMapWhenItsPagesDoNotFit) {
  std::mt19937 random(5);
  std::array<int, 100> targets{};
  IdTable<int> table(4);
  std::map<uint32_t, int*> expected;
  for (int i = 0; i < 5000; ++i) {
    const uint32_t id = i % 100 == 0 ? UINT32_MAX - random() % 3 : random() % 6000;
    ASSERT_EQ(table.get(id), expected[id]) << id;
    table.set(id, expected[id] = &targets[random() % targets.size()]);
  }
}

TEST(Text, BadBytesAreReplacedAndControlsEscaped) {
  EXPECT_EQ(valid_utf8(std::string("a\xff\xc3(\xed\xa0\x80\0é", 10)), "a��(����é");
  EXPECT_EQ(valid_utf8("x😀", 0xffff), "x�");
  EXPECT_EQ(printable("\033[2J\n\xc2\x9b核"), "\\x1b[2J\\n\\x9b核");
}

TEST(Text, WidthCountsColumns) {
  EXPECT_EQ(display_width("a核é"), 4);
  EXPECT_EQ(ellipsized("核核核核", 6), "核...");
  EXPECT_EQ(ellipsized("a_long_file.py:123", 12), "a_lon...:123");
  EXPECT_EQ(ellipsized("short", 5), "short");
  EXPECT_EQ(ellipsized_at_start("核核核.py:12", 11), "...核.py:12");
}

TEST(Units, ThreeDigits) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(999'600), "1.00 ms");
  EXPECT_EQ(format_duration(9'996), "10.0 us");
  EXPECT_EQ(format_duration(7.2e12), "7200 s");
  EXPECT_EQ(format_bytes(12'340'000), "12.3 MB");
  EXPECT_EQ(counted(1'234'567, "row"), "1,234,567 rows");
}

TEST(OutputFile, ReplacesTheOldFileOnlyOnCommit) {
  const test::Scratch scratch;
  test::write_file(scratch / "out", "old");
  OutputFile(scratch / "out").write("half");
  EXPECT_EQ(test::read_file(scratch / "out"), "old");
  EXPECT_EQ(scratch.files(), 1);

  OutputFile out(scratch / "out");
  out.write("new");
  out.commit();
  EXPECT_EQ(test::read_file(scratch / "out"), "new");
  EXPECT_EQ(scratch.files(), 1);
}

}  // namespace
}  // namespace clprof
