#include <gtest/gtest.h>

#include <filesystem>
#include <future>
#include <random>
#include <thread>

#include "log/read/log_reader.hpp"
#include "log/write/chunk_writer.hpp"
#include "log/write/log_file.hpp"
#include "scratch.hpp"

namespace clprof::log {
namespace {

// What a test wrote or read.
struct Event : Entry {
  std::optional<Shape> shape;
};

std::vector<Event> events_of(const std::string& path) {
  constexpr Shape kNone{.dynamic_shared = 1};
  std::vector<Event> entries;
  LogReader reader(path);
  reader.read_events([&](const Entry& entry) {
    const Shape shape = entry.shape_or(kNone);
    entries.push_back({entry, shape == kNone ? std::optional<Shape>() : shape});
  });
  EXPECT_FALSE(reader.damage().any());
  return entries;
}

class Writer : public testing::Test {
 protected:
  test::Scratch scratch;
  std::string path = scratch / "a.clprof";
};

TEST(Checksum, IsCrc32cInBothForms) {
  const std::string_view text = "123456789";
  EXPECT_EQ(~crc_extend(kCrcStart, text.data(), text.size()), 0xe3069283);
  std::array<uint8_t, 40> bytes{};
  std::generate(bytes.begin(), bytes.end(), std::mt19937(1));
  for (size_t size = 0; size <= bytes.size(); ++size) {
    EXPECT_EQ(crc_extend(kCrcStart, bytes.data(), size), crc_extend_portable(kCrcStart, bytes.data(), size));
  }
}

TEST_F(Writer, AnyValuesComeBack) {
  std::mt19937_64 random(2);
  const auto any = [&] { return random() % 8 == 0 ? 0 : random() >> random() % 64; };
  LogFile file(path, 1, {});
  ChunkWriter writer(file, 1, 0);
  writer.set_thread(42);
  std::vector<Event> written(20'000);
  for (Event& entry : written) {
    entry = {
        {.type = static_cast<Entry::Type>(random() % 4), .id = any(), .site = static_cast<uint32_t>(any())}};
    if (entry.type != Entry::Type::call_returned && random() % 5 == 0)
      entry.shape = {.global = {any(), 1, any()}, .bytes = any()};
    const Shape* shape = entry.shape ? &*entry.shape : nullptr;
    switch (entry.type) {
      case Entry::Type::call:
        entry.start = any();
        ASSERT_TRUE(writer.call(entry.id, entry.site, shape, entry.start, entry.end = any()));
        break;
      case Entry::Type::call_entered:
        ASSERT_TRUE(writer.call_entered(entry.id, entry.site, shape, entry.start = any()));
        break;
      case Entry::Type::call_returned:
        entry.error = static_cast<int32_t>(any());
        ASSERT_TRUE(writer.call_returned(entry.id, entry.end = any(), entry.error));
        break;
      default:
        entry.times = {any(), any(), any(), any()};
        ASSERT_TRUE(writer.completion(entry.id, entry.times, entry.site, shape));
    }
  }
  file.flush();

  const std::vector<Event> read = events_of(path);
  ASSERT_EQ(read.size(), written.size());
  for (size_t i = 0; i < read.size(); ++i) {
    const Event &got = read[i], &want = written[i];
    ASSERT_EQ(std::tie(got.type, got.id, got.shape), std::tie(want.type, want.id, want.shape)) << i;
    ASSERT_EQ(got.thread, 42);
    switch (want.type) {
      case Entry::Type::call: ASSERT_EQ(got.end, want.end); [[fallthrough]];
      case Entry::Type::call_entered:
        ASSERT_EQ(std::tie(got.site, got.start), std::tie(want.site, want.start));
        break;
      case Entry::Type::call_returned:
        ASSERT_EQ(std::tie(got.end, got.error), std::tie(want.end, want.error));
        break;
      default: ASSERT_EQ(std::tie(got.site, got.times), std::tie(want.site, want.times));
    }
  }
}

TEST_F(Writer, BatchesOfCompletionsComeBackAcrossChunks) {
  std::mt19937_64 random(3);
  // Deltas on both sides of each change in their length.
  const auto near = [&](uint64_t base) {
    return base + std::array{0, 0x40, -0x40, 0x2000, -0x2000, 1 << 20}[random() % 6] + random() % 5 - 2;
  };
  std::vector<Completion> written(30'000);
  Completion last{1000, {1 << 30, 0, 0, 1 << 30}};
  for (Completion& each : written) {
    each = {last.id + random() % 3, {near(last.times.queued)}};
    each.times.submit = near(random() % 2 == 0 ? each.times.queued : last.times.end);
    each.times.start = near(random() % 2 == 0 ? each.times.submit : last.times.end);
    each.times.end = near(each.times.start);
    last = each;
  }
  LogFile file(path, 1, {});
  ChunkWriter writer(file, 1, 0);
  for (std::span<const Completion> left = written; !left.empty();) {
    const size_t count = std::min<size_t>(random() % 200, left.size());
    ASSERT_TRUE(writer.completions(left.first(count)));
    left = left.subspan(count);
  }
  file.flush();

  const std::vector<Event> read = events_of(path);
  ASSERT_EQ(read.size(), written.size());
  for (size_t i = 0; i < read.size(); ++i)
    ASSERT_EQ(std::tie(read[i].id, read[i].times), std::tie(written[i].id, written[i].times)) << i;
}

TEST_F(Writer, TimesAtTheEdgesOfPackedFieldsComeBack) {
  std::mt19937_64 random(4);
  const auto after = [&](uint64_t time) {
    return time + (uint64_t{1} << (random() % 3 == 0 ? random() % 20 : random() % 10)) - random() % 3;
  };
  LogFile file(path, 1, {});
  ChunkWriter writer(file, 1, 0);
  std::vector<Entry> written(30'000);
  Entry last{.site = 1 << 20, .end = 1 << 30, .times = {1 << 30, 0, 0, 1 << 30}};
  for (Entry& each : written) {
    each = {.id = last.id + 1, .site = static_cast<uint32_t>(last.site + random() % 4 - 1)};
    each.end = after(each.start = after(last.end));
    each.times.queued = after(random() % 4 == 0 ? last.times.end : last.times.queued);
    each.times.submit = after(random() % 2 == 0 ? each.times.queued : last.times.end);
    each.times.end = after(each.times.start = after(std::max(each.times.submit, last.times.end)));
    const Completion completion{each.id, each.times};
    ASSERT_TRUE(writer.call(each.id, each.site, nullptr, each.start, each.end) &&
                writer.completions({&completion, 1}));
    last = each;
  }
  file.flush();

  const std::vector<Event> read = events_of(path);
  ASSERT_EQ(read.size(), 2 * written.size());
  for (size_t i = 0; i < written.size(); ++i) {
    const Entry &call = read[2 * i], &completion = read[2 * i + 1], &want = written[i];
    ASSERT_EQ(std::tie(call.id, call.site, call.start, call.end, completion.id, completion.times),
              std::tie(want.id, want.site, want.start, want.end, want.id, want.times))
        << i;
  }
}

TEST_F(Writer, AFastCommandTakesNineBytes) {
  constexpr uint64_t kCommands = 100'000;
  LogFile file(path, 1, {});
  ChunkWriter writer(file, 1, 0);
  for (uint64_t id = 1; id <= kCommands; ++id) {
    const uint64_t now = id * 1000;
    const Completion completion{id, {now + 200, now + 300, now + 800, now + 1100}};
    ASSERT_TRUE(writer.call(id, 1, nullptr, now, now + 400) && writer.completions({&completion, 1}));
  }
  file.flush();
  EXPECT_EQ(std::filesystem::file_size(path) / kCommands, 9);
}

TEST_F(Writer, ThreadsAreMergedByTimeWhileAnotherFlushes) {
  constexpr uint64_t kThreads = 4, kCalls = 40'000;
  LogFile file(path, 1, {});
  {
    const std::jthread flusher([&](const std::stop_token& stop) {
      for (uint64_t tick = 0; !stop.stop_requested(); std::this_thread::yield()) {
        file.raise_status(Status::alive_ns, ++tick);
        file.flush();
      }
    });
    std::vector<std::jthread> threads;
    for (uint32_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        ChunkWriter writer(file, thread + 1, 0);
        for (uint64_t time = thread; time < kThreads * kCalls; time += kThreads) {
          writer.call(time, 1, nullptr, time, time);
          file.raise_status(Status::dropped, time);
        }
      });
    }
  }
  file.flush();
  const std::vector<Event> read = events_of(path);
  ASSERT_EQ(read.size(), kThreads * kCalls);
  for (size_t i = 0; i < read.size(); ++i) ASSERT_EQ(read[i].id, i);
  EXPECT_EQ(LogReader(path).status(Status::dropped), kThreads * kCalls - 1);
}

TEST_F(Writer, StopsAtTheCapAndKeepsWhatItAccepted) {
  constexpr uint64_t kCap = 100'000;
  LogFile file(path, 1, {.max_size = kCap});
  ChunkWriter writer(file, 1, 0);
  uint64_t accepted = 0;
  while (writer.call(accepted + 1, 1, nullptr, accepted, accepted)) ++accepted;
  file.flush();
  EXPECT_EQ(std::filesystem::file_size(path), kCap);
  EXPECT_EQ(events_of(path).size(), accepted);
  EXPECT_EQ(LogReader(path).status(Status::stop_reason), static_cast<uint64_t>(StopReason::size_cap));
}

TEST_F(Writer, SaysThatItHasEndedOnlyWithItsLastRecords) {
  LogFile file(path, 1, {});
  file.raise_status(Status::ended, 1);
  file.flush();
  EXPECT_EQ(LogReader(path, LogReader::Extent::growing).status(Status::ended), 0);
  file.finish();
  EXPECT_EQ(LogReader(path).status(Status::ended), 1);
}

TEST_F(Writer, GoesOnAfterFinishing) {
  LogFile file(path, 1, {});
  ChunkWriter writer(file, 1, 0);
  writer.call(1, 1, nullptr, 1, 2);
  file.finish();
  EXPECT_LT(std::filesystem::file_size(path), 200);
  writer.call(2, 1, nullptr, 3, 4);
  file.flush();
  EXPECT_EQ(events_of(path).size(), 2);
}

// Its thread is held up before it has created the file, as by a file server that does not answer.
class StalledWriter : public Writer {
 protected:
  uint64_t write_until(LogFile::Intake intake) {
    while (file.intake() < intake) {
      if (file.intake() == LogFile::Intake::behind) file.wait_for_writer();
      calls += writer.call(calls + 1, 1, &kShape, calls, calls);
    }
    return calls;
  }

  static constexpr Shape kShape{.global = {UINT64_MAX, UINT64_MAX, UINT64_MAX}, .bytes = UINT64_MAX};
  std::promise<mode_t> answer;
  LogFile file{path, 1, {}, {.prepare = [this] { return answer.get_future().get(); }}};
  ChunkWriter writer{file, 1, 0};
  uint64_t calls = 0;
};

TEST_F(StalledWriter, PausesWithoutWaitingAndResumesWithNothingLost) {
  write_until(LogFile::Intake::paused);
  EXPECT_FALSE(std::filesystem::exists(path));
  answer.set_value(0600);
  file.flush();
  EXPECT_EQ(file.intake(), LogFile::Intake::open);
  uint64_t read = 0;
  LogReader(path).read_events([&](const Entry& entry) { read += entry.id == read + 1; });
  EXPECT_EQ(read, calls);
}

TEST_F(StalledWriter, TakesOnlySoMuchMemory) {
  write_until(LogFile::Intake::stopped);
  answer.set_value(0600);
  file.flush();
  EXPECT_LE(std::filesystem::file_size(path), 48 << 20);
  EXPECT_EQ(LogReader(path).status(Status::stop_reason), static_cast<uint64_t>(StopReason::write_error));
}

TEST_F(Writer, NeverOverwrites) {
  test::write_file(path, "precious");
  LogFile file(path, 1, {});
  file.flush();
  EXPECT_EQ(std::pair(file.stop_reason(), file.stop_error()), std::pair(StopReason::not_created, EEXIST));
  EXPECT_EQ(test::read_file(path), "precious");
}

}  // namespace
}  // namespace clprof::log
