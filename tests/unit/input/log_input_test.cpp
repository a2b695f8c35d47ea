#include <gmock/gmock.h>

#include <random>

#include "analysis/completeness.hpp"
#include "input/uses_model.hpp"
#include "made_up_log.hpp"
#include "scratch.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

using test::Collected;
using test::MadeUpLog;
using testing::HasSubstr;

struct Logs : testing::Test {
  test::Scratch scratch;
  std::string path = scratch / "a.clprof";
  std::string copy = scratch / "b.clprof";

  std::string steady_log(uint64_t commands) {
    MadeUpLog log(path);
    const uint32_t site = log.site("step");
    for (uint64_t i = 1; i <= commands; ++i)
      log.command(site, i * 1000, i * 1000 + 100, i * 1000 + 100 + i % 500);
    log.finish();
    return test::read_file(path);
  }
};

TEST_F(Logs, AWaitThatReturnedShowsWhatHasFinished) {
  MadeUpLog log(path);
  log.definitions.record(log::QueueRecord{.id = 3, .device = 1, .number = 3, .out_of_order = true});
  const auto read_on = [&](uint32_t queue) {
    return log.define({.kind = Kind::copy_d2h, .queue = queue, .flags = log::site_flag::kBlocking});
  };
  for (const uint32_t queue : {1, 2, 3}) log.launch(log.site("before", Kind::kernel, queue), queue, queue);
  log.launch(read_on(1), 10, 11);
  log.launch(log.define({.kind = Kind::sync, .call = log.string("clFinish"), .queue = 2}), 20, 21);
  log.launch(read_on(3), 30, 31);
  log.launch(log.site("after"), 40, 41);
  log.finish();

  Trace trace = open_trace({path});
  std::vector<Status> statuses;
  for (const Command& command : Collected(trace).commands) statuses.push_back(command.status);
  EXPECT_THAT(statuses, testing::ElementsAre(Status::untimed, Status::untimed, Status::unfinished,
                                             Status::untimed, Status::untimed, Status::unfinished));
  EXPECT_THAT(trace.reports()[0]->gaps, testing::ElementsAre(HasSubstr("times of 4 finished commands")));
}

TEST_F(Logs, AWaitForTheOnlyContextShowsThatAllHasFinished) {
  for (const uint32_t contexts : {1, 2}) {
    const std::string name = scratch / std::to_string(contexts);
    MadeUpLog log(name);
    log.definitions.record(log::QueueRecord{.id = 3, .device = 1, .number = 3, .context = contexts - 1});
    log.launch(log.site("before"), 1, 2);
    log.launch(log.define({.api = Api::cuda, .kind = Kind::sync, .call = log.string("cuCtxSynchronize")}), 3,
               4);
    log.finish();
    Trace trace = open_trace({name});
    EXPECT_EQ(Collected(trace).commands.at(0).status, contexts == 1 ? Status::untimed : Status::unfinished);
  }
}

TEST_F(Logs, EachFateOfACommand) {
  MadeUpLog log(path);
  const uint32_t kernel = log.site("k");
  log.command(kernel, 10, 20, 50);
  log.events.record(log::FailureRecord{log.launch(kernel, 60, 61), -5});
  log.events.completion(log.launch(kernel, 70, 71), {70, 70, 90, 80});
  log.launch(kernel, 100, 101);
  log.events.call_entered(90, kernel, nullptr, MadeUpLog::kStart + 110);
  log.events.call_returned(90, MadeUpLog::kStart + 111, -30);
  log.events.call_entered(91, log.site("", Kind::sync), nullptr, MadeUpLog::kStart + 120);
  log.file.flush();

  model::Trace trace = input::open_trace({path});
  std::vector<Status> statuses;
  for (const Command& command : Collected(trace).commands) statuses.push_back(command.status);
  EXPECT_THAT(statuses,
              testing::ElementsAre(Status::ok, Status::failed, Status::invalid, Status::unfinished));
  analysis::Completeness counts(trace);
  trace.read({&counts});
  EXPECT_EQ(counts.open_calls().size(), 1);
  EXPECT_EQ(
      counts.verdict(),
      "Incomplete: 1 of 4 commands timed, 1 unfinished, 1 failed, 1 with invalid times, 1 refused by the "
      "driver, the log has no end.");
}

TEST_F(Logs, TimesCollectedByAnotherThreadFindTheirCalls) {
  MadeUpLog log(path);
  log::ChunkWriter collector(log.file, 2, MadeUpLog::kStart);
  const uint32_t site = log.site("k");
  for (uint64_t time = 1000; time <= 30'000'000; time += 1000) {
    const uint64_t id = log.launch(site, time, time + 10);
    collector.time(MadeUpLog::kStart + time + 11);
    collector.completion(id, {time, time, time + 50, time + 57});
  }
  log.finish();
  model::Trace trace = input::open_trace({path});
  const Collected all(trace);
  EXPECT_EQ(std::ranges::count(all.commands, 7, &Command::duration), 30'000);
  EXPECT_EQ(all.commands.size(), 30'000);
}

TEST_F(Logs, ACutAtAnyByteKeepsEveryWholeRecordBeforeIt) {
  const std::string bytes = steady_log(40);
  size_t most_timed = 0;
  const auto is_padding = [](size_t offset) { return offset > 400 && offset < log::kSlotSize - 100; };
  for (size_t size = 0; size < bytes.size(); size += is_padding(size) ? 97 : 1) {
    test::write_file(copy, bytes.substr(0, size));
    if (size < sizeof(log::FileHeader)) {
      EXPECT_THROW(input::open_trace({copy}), Error);
      continue;
    }
    model::Trace trace = input::open_trace({copy});
    ASSERT_THAT(trace.reports()[0]->gaps.at(0), HasSubstr("cut short")) << size;
    size_t timed = 0;
    for (const Command& command : Collected(trace).commands) {
      if (command.status == Status::ok) {
        ASSERT_EQ(command.duration, ++timed);
      }
    }
    ASSERT_GE(timed, most_timed);
    most_timed = timed;
  }
  EXPECT_EQ(most_timed, 39);
}

TEST_F(Logs, DamageCostsOneChunk) {
  std::string bytes = steady_log(30'000);
  const size_t chunks = bytes.size() / log::kSlotSize;
  bytes[2 * log::kSlotSize + 5000] ^= 1;
  test::write_file(copy, bytes);
  model::Trace trace = input::open_trace({copy});
  const Collected all(trace);
  EXPECT_LT(all.commands.size(), 30'000);
  EXPECT_GE(all.commands.size(), 30'000 - 30'000 / (chunks - 1));
  EXPECT_THAT(trace.reports()[0]->gaps.at(0), HasSubstr("damaged: 1 of"));
  EXPECT_EQ(all.commands.size() + trace.reports()[0]->dropped, 30'000);
}

TEST_F(Logs, AZeroedSlotIsNoticed) {
  std::string bytes = steady_log(100);
  std::fill(bytes.begin() + log::kSlotSize, bytes.end(), '\0');
  test::write_file(copy, bytes);
  EXPECT_THAT(input::open_trace({copy}).reports()[0]->gaps.at(0), HasSubstr("damaged: 1 of 2"));
}

TEST_F(Logs, LostDefinitionsLeaveTheTimes) {
  std::string bytes = steady_log(100);
  bytes[170] ^= 1;
  test::write_file(copy, bytes);
  model::Trace trace = input::open_trace({copy});
  const Collected all(trace);
  ASSERT_EQ(all.commands.size(), 100);
  EXPECT_THAT(*all.commands[99].site->name, HasSubstr("unknown"));
  EXPECT_EQ(all.commands[99].duration, 100);
}

// The checksums are mended, so that the decoder meets the bytes.
TEST_F(Logs, ArbitraryRecordsGiveSaneCommands) {
  const std::string original = steady_log(60);
  std::mt19937 random(5);
  for (int round = 0; round < 1500; ++round) {
    std::string bytes = original;
    const uint64_t offset = log::chunk_offset(random() % 2);
    log::ChunkHeader header;
    std::memcpy(&header, &bytes[offset], sizeof header);
    char* const payload = &bytes[offset + sizeof header];
    const uint32_t used = log::committed_bytes(header.commit);
    for (int hit = 0; hit < 4; ++hit) {
      const size_t at = random() % used;
      std::fill_n(payload + at, std::min<size_t>(random() % 3 == 0 ? 9 : 1, used - at),
                  static_cast<char>(random()));
    }
    const uint32_t start = log::chunk_crc_start(std::hash<std::string>()(path), header);
    header.commit = log::commit_word(used, ~log::crc_extend(start, payload, used));
    std::memcpy(&bytes[offset], &header, sizeof header);
    test::write_file(copy, bytes);
    model::Trace trace = input::open_trace({copy});
    for (const Command& command : Collected(trace).commands) {
      ASSERT_NE(command.queue().device, nullptr);
      ASSERT_GE(command.duration, 0);
      ASSERT_TRUE(command.call_start == kNoTime || command.start >= command.call_start);
    }
  }
}

TEST_F(Logs, ManyCommandsInFlightFindTheirTimesInAnyOrder) {
  MadeUpLog log(path);
  const uint32_t site = log.site("k");
  std::vector<uint64_t> ids(5000);
  for (uint64_t& id : ids) id = log.launch(site, 10, 10);
  std::ranges::shuffle(ids, std::mt19937(9));
  for (const uint64_t id : ids) log.events.completion(id, {10, 10, 20, 20 + id});
  log.finish();
  model::Trace trace = input::open_trace({path});
  const Collected all(trace);
  ASSERT_EQ(all.commands.size(), ids.size());
  for (const Command& command : all.commands) ASSERT_EQ(command.duration, command.id);
}

TEST_F(Logs, ASitesIdMayBeAnyNumber) {
  MadeUpLog log(path);
  log.definitions.record(log::SiteRecord{.id = UINT32_MAX, .kind = Kind::fill, .queue = 1});
  log.command(UINT32_MAX, 10, 20, 30);
  log.finish();
  model::Trace trace = input::open_trace({path});
  EXPECT_EQ(*Collected(trace).commands.at(0).site->name, "fill memory");
}

TEST_F(Logs, TooManyDevicesAreRefused) {
  MadeUpLog log(path);
  for (uint32_t id = 2; id <= 1025; ++id) log.definitions.record(log::DeviceRecord{.id = id});
  log.finish();
  EXPECT_THAT([&] { input::open_trace({path}); },
              testing::ThrowsMessage<Error>(HasSubstr("a.clprof: has over 1024 devices")));
}

TEST_F(Logs, ALongNameIsNotCopiedForEachUseNorNestedWithoutEnd) {
  const auto nest = [](const std::string& file, uint64_t depth) {
    MadeUpLog log(file);
    const uint32_t range = log.site(std::string(log::kMaxString, 'r'), Kind::range), kernel = log.site("k");
    for (uint64_t time = 1; time <= 3000; ++time) {
      log.events.call_entered(10'000 + time, range, nullptr, MadeUpLog::kStart + time);
      log.command(kernel, time, time, time);
      if (time >= depth) log.events.call_returned(10'000 + time, MadeUpLog::kStart + time, 0);
    }
    log.finish();
  };
  nest(path, 2);
  model::Trace trace = input::open_trace({path});
  EXPECT_EQ(Collected(trace).commands.back().ranges->size(), 2 * log::kMaxString + kNesting.size());
  nest(copy, 30);
  EXPECT_THAT([&] { input::open_trace({copy}); },
              testing::ThrowsMessage<Error>(HasSubstr("b.clprof: its names")));
}

struct FutureRecord {
  static constexpr auto kTag = static_cast<log::Tag>(200);
  std::string_view text = "from a later version";
  void fields(auto&& field) { field(1, text); }
};

struct FutureQueue : log::QueueRecord {
  uint64_t number_field = 5;
  std::string_view text_field = "more";
  void fields(auto&& field) {
    field(900, text_field);
    QueueRecord::fields(field);
    field(901, number_field);
  }
};

TEST_F(Logs, UnknownRecordsAndFieldsAreSkipped) {
  MadeUpLog log(path);
  log.definitions.record(FutureRecord{});
  log.definitions.record(FutureQueue{{.id = 3, .device = 1, .number = 33}});
  log.events.record(FutureRecord{});
  log.command(log.site("k", Kind::kernel, 3), 10, 20, 30);
  log.finish();
  model::Trace trace = input::open_trace({path});
  EXPECT_EQ(Collected(trace).commands.at(0).queue().number, 33);
  EXPECT_THAT(trace.reports()[0]->gaps, testing::IsEmpty());
}

TEST_F(Logs, HostsAreAlignedByWallClockAndABadInputIsNamed) {
  for (const auto& [file, rank] : {std::pair(path, 0U), {copy, 1U}}) {
    MadeUpLog log(file, {.host = rank == 0 ? "a" : "b",
                         .start_wall_time = MadeUpLog::kWall + rank * 700,
                         .rank_plus_one = rank + 1});
    log.command(log.site("k"), 10, 20, 30);
    log.finish();
  }
  test::write_file(scratch / "empty", "");
  model::Trace trace = input::open_trace({copy, scratch / "empty", path, scratch / "missing", path});
  const Collected all(trace);
  ASSERT_EQ(all.commands.size(), 2);
  EXPECT_EQ(all.commands[0].start, 720);
  EXPECT_EQ(all.commands[1].start, 20);
  EXPECT_THAT(trace.unreadable(),
              testing::ElementsAre(HasSubstr("empty: the file is empty"), HasSubstr("missing: cannot open")));
  EXPECT_THAT(trace.duplicates(), testing::ElementsAre(path));

  model::Trace one_rank = input::open_trace({path, copy}, {.ranks = {1}});
  EXPECT_EQ(Collected(one_rank).commands.at(0).site->process->host, "b");
}

}  // namespace
}  // namespace clprof::input
