#include "support/make_ahead.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

namespace clprof {
namespace {

// The parameter says whether the test is held to one core.
class MakeAhead : public testing::TestWithParam<bool> {
 protected:
  MakeAhead() {
    sched_getaffinity(0, sizeof all_cores_, &all_cores_);
    if (!GetParam()) return;
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  ~MakeAhead() override { sched_setaffinity(0, sizeof all_cores_, &all_cores_); }

 private:
  cpu_set_t all_cores_{};
};
INSTANTIATE_TEST_SUITE_P(Cores, MakeAhead, testing::Bool());

TEST_P(MakeAhead, UsesEveryBlockInOrderOnTheCallersThread) {
  const std::thread::id caller = std::this_thread::get_id();
  for (const int blocks : {1, 2, 4, 5, 3000}) {
    int made = 0, made_elsewhere = 0;
    std::vector<int> used;
    make_ahead<int>(
        [&](int& block) {
          made_elsewhere += std::this_thread::get_id() != caller;
          block = made++;
          return made < blocks;
        },
        [&](int block) { used.push_back(std::this_thread::get_id() == caller ? block : -1); });
    std::vector<int> expected(blocks);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(used, expected);
    EXPECT_EQ(made_elsewhere, has_second_core() ? blocks - 1 : 0);
  }
}

TEST_P(MakeAhead, AFailureToFillComesAfterTheBlocksBeforeIt) {
  int made = 0, used = 0;
  const auto fill = [&](int&) { return ++made < 10 ? true : throw std::range_error("fill"); };
  EXPECT_THROW(make_ahead<int>(fill, [&](int) { ++used; }), std::range_error);
  EXPECT_EQ(used, 9);
}

TEST_P(MakeAhead, AFailureToUseStopsAnEndlessFiller) {
  const auto use = [](int) { throw std::range_error("use"); };
  EXPECT_THROW(make_ahead<int>([](int&) { return true; }, use), std::range_error);
}

}  // namespace
}  // namespace clprof
