#include "model/timeline.hpp"

#include <gmock/gmock.h>

#include <random>

#include "analysis/host/coverage.hpp"
#include "model/intervals.hpp"

namespace clprof::model {
namespace {

using testing::ElementsAre;

class Timelines : public testing::Test {
 protected:
  Command command(Time called, Time start, Time duration) {
    return {.site = &kernel, .id = ++ids, .call_start = called, .start = start, .duration = duration};
  }

  template <Streams kPlayed>
  static std::vector<std::string> played(Timeline& timeline) {
    std::vector<std::string> all;
    const auto say = [&](const char* what, auto number) { all.push_back(what + std::to_string(number)); };
    timeline.play<kPlayed>("", Overloaded{[&](const Command& each) { say("command ", each.id); },
                                          [&](const Launch& each) { say("launch ", each.id); },
                                          [&](const HostCall& each) { say("call until ", each.end); },
                                          [&](const Wait& each) { say("edge to ", each.awaited); },
                                          [&](const Message& each) { say("message ", each.number); },
                                          [&](const Dependency& each) { say("wait until ", each.over); }});
    return all;
  }

  Process process{.rank = 0};
  Site kernel{.index = 0, .kind = Kind::kernel, .process = &process};
  Site range{.index = 1, .kind = Kind::range, .process = &process};
  uint64_t ids = 0;
};

TEST_F(Timelines, PlayAllTheirStreamsAsOneAndCanBePlayedAgain) {
  constexpr Streams kAll =
      kCommands | kUntimedCommands | kLaunches | kCalls | kDependencies | kWaits | kMessages;
  Timeline timeline(kAll);
  timeline.command(command(10, 50, 5));
  timeline.command(command(20, 30, 5));
  timeline.command({.site = &kernel, .id = 3, .call_start = 40, .status = Status::unfinished});
  timeline.host_call({.site = &range, .start = 10, .end = 11});
  timeline.host_call({.site = &kernel, .start = 10, .end = 12});
  timeline.host_call({.site = &range, .start = 10, .end = 99});
  timeline.wait({.awaited = 7, .time = 20});
  timeline.message({.number = 4, .start = 45});
  timeline.dependency({.waiting = {&kernel, 50, 55}, .awaited = {&kernel, 30, 35}, .over = 35});

  EXPECT_THAT(
      played<kAll>(timeline),
      ElementsAre("call until 99", "call until 12", "call until 11", "launch 1", "edge to 7", "launch 2",
                  "command 2", "launch 3", "command 3", "message 4", "wait until 35", "command 1"));
  EXPECT_THAT(played<kCommands>(timeline), ElementsAre("command 2", "command 1"));
  const Timeline::Tally tally = timeline.tally_of(kernel);
  EXPECT_EQ(std::tie(tally.commands, tally.first_start, tally.last_end), std::tuple(3, 30, 55));
  EXPECT_THROW(timeline.play<kSamples>("", [](const HostSample&) {}), std::logic_error);
}

TEST_F(Timelines, KeepTheOrderWhenARunDoesNotFitInMemory) {
  constexpr Time kMany = 300'000;
  Timeline timeline(kCommands);
  for (Time i = 0; i < kMany; ++i) timeline.command(command(0, i * 7 % kMany, 1));
  for (int pass = 0; pass < 2; ++pass) {
    Time next = 0, misplaced = 0;
    timeline.play<kCommands>("", [&](const Command& each) { misplaced += each.start != next++; });
    EXPECT_EQ(std::tie(next, misplaced), std::tuple(kMany, 0));
  }
}

TEST_F(Timelines, HandAFollowerTheCommandsWhoseOrderIsSettled) {
  Timeline timeline(kCommands);
  std::vector<uint64_t> early;
  timeline.follow_commands([&](const Command& each) { early.push_back(each.id); });
  for (const Time start : {30, 10, 20}) timeline.command(command(0, start, 1));
  timeline.none_starts_before(30);
  EXPECT_THAT(early, ElementsAre(2, 3));
  EXPECT_THAT(played<kCommands>(timeline), ElementsAre("command 1"));
}

TEST_F(Timelines, ByGroupPlayOneGroupAfterAnotherAndHandOverEachAsItEnds) {
  const Process other{.index = 1, .group = 1};
  const Site elsewhere{.index = 2, .kind = Kind::kernel, .process = &other};
  Timeline timeline(kCommands, kByGroup);
  std::vector<uint64_t> early;
  timeline.follow_commands([&](const Command& each) { early.push_back(each.id); });
  timeline.command({.site = &elsewhere, .id = 9, .start = 5});
  for (const Time start : {30, 10}) timeline.command(command(0, start, 1));
  timeline.group_has_ended(0);
  EXPECT_THAT(early, ElementsAre(2, 1));
  EXPECT_THAT(played<kCommands>(timeline), ElementsAre("command 9"));
}

TEST_F(Timelines, BringThePartsOfACollectiveTogether) {
  Timeline timeline(kMeetings);
  for (const uint64_t number : {2, 1, 0, 2, 1, 2})
    timeline.collective({.site = &kernel, .number = number, .end = 1});
  std::vector<std::pair<uint64_t, size_t>> meetings;
  timeline.each_meeting(
      [&](std::span<Collective> parts) { meetings.emplace_back(parts[0].number, parts.size()); });
  EXPECT_THAT(meetings, ElementsAre(std::pair(1, 2), std::pair(2, 3)));
}

TEST(Intervals, AgreeWithCountingEachInstant) {
  constexpr Time kLength = 40'000;
  std::mt19937 random(11);
  const auto scattered = [&](size_t count) {
    IntervalSet::Intervals all(count);
    for (auto& [from, until] : all) until = (from = random() % (kLength - 30)) + random() % 30;
    return all;
  };
  IntervalSet::Intervals covers = scattered(3000), questions = scattered(500);
  IntervalSet set, holes;
  std::vector<bool> is_covered(kLength), is_left;
  for (const auto& [from, until] : covers) {
    set.add(from, until);
    std::fill(is_covered.begin() + from, is_covered.begin() + until, true);
  }
  is_left = is_covered;
  Time asked = 0;
  for (const auto& [from, until] : questions) {
    const Time covered = std::count(is_covered.begin() + from, is_covered.begin() + until, true);
    ASSERT_EQ(set.length_within(from, until), covered);
    asked += covered;
    holes.add(from, until);
    std::fill(is_left.begin() + from, is_left.begin() + until, false);
  }
  EXPECT_EQ(set.without(holes).length(), std::count(is_left.begin(), is_left.end(), true));

  std::ranges::sort(covers);
  std::ranges::sort(questions);
  const Process process;
  analysis::Coverage coverage;
  auto cover = covers.begin();
  for (const auto& [from, until] : questions) {
    for (; cover != covers.end() && cover->first < from; ++cover)
      coverage.cover(process, cover->first, cover->second);
    coverage.ask(process, from, until, 0);
  }
  for (; cover != covers.end(); ++cover) coverage.cover(process, cover->first, cover->second);
  EXPECT_THAT(coverage.answers(1), ElementsAre(asked));
}

}  // namespace
}  // namespace clprof::model
