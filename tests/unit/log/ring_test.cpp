// A log that keeps the latest must give the totals that the same records give in one that keeps all.
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "../made_up_log.hpp"
#include "../scratch.hpp"
#include "analysis/memory/memory_use.hpp"
#include "analysis/summary/summary.hpp"
#include "log/write/disk_reserve.hpp"

namespace clprof::test {
namespace ring {

constexpr uint64_t kKeep = 1 << 20;

// Calls of every kind from one writer, whose ends come late and out of order from another.
class RandomProgram {
 public:
  RandomProgram(const std::string& path, unsigned seed, uint64_t keep)
      : log_(path, {.pid = seed}, {.keep = keep}), collector_(log_.file, 2, time_), random_(seed) {
    namespace flag = log::site_flag;
    for (uint32_t line = 1; line <= kLines; ++line) {
      log_.definitions.record(log::FrameRecord{.id = line,
                                               .kind = log::FrameKind::python,
                                               .function = log_.string("f"),
                                               .file = log_.string("a.py"),
                                               .line = line});
      const auto define = [&](Kind kind, uint8_t flags, log::Memory memory = {}) {
        return log_.define({.kind = kind,
                            .name = log_.string("name" + std::to_string(line % 3)),
                            .queue = log::is_command(kind),
                            .flags = flags,
                            .to_memory = memory,
                            .stack = line,
                            .shape = {.bytes = line},
                            .device = kind == Kind::allocation});
      };
      sites_.push_back({define(Kind::copy_h2d, 0), define(Kind::kernel, flag::kUntimed | flag::kSampled),
                        define(Kind::kernel, flag::kSampled), define(Kind::other, flag::kReportedByDriver),
                        define(Kind::sync, 0),
                        define(Kind::allocation, 0, line % 2 ? log::Memory::device : log::Memory::tensor)});
    }
    log_.events.call_entered(++id_, log_.site("whole run", Kind::range, 0), nullptr, time_);
    // Its command is reported long before it returns.
    const uint64_t slow = ++id_;
    log_.events.call_entered(slow, sites_[0].reported, nullptr, time_);
    log_.events.completion(slow, {.start = time_, .end = time_ + 77}, sites_[0].copy);
    for (int step = 0; step < 300'000; ++step) take_step(step);
    log_.events.call_returned(slow, time_, 0);
    log_.finish();
  }

 private:
  static constexpr uint32_t kLines = 8;
  struct Sites {
    uint32_t copy, untimed, drawn, reported, wait, allocation;
  };

  void take_step(int step) {
    const uint32_t line = random_() % kLines;
    const Sites& sites = sites_[line];
    const log::Shape shape{.bytes = random_() % 999};
    const uint64_t start = time_ += 1 + random_() % 100;
    time_ += random_() % 100;
    const auto launch = [&](uint32_t site, const log::Shape* own = nullptr) {
      log_.events.call(++id_, site, own, start, time_);
      return id_;
    };
    switch (random_() % 9) {
      case 0: pending_.emplace_back(launch(sites.copy, random_() % 2 ? &shape : nullptr), 0); break;
      case 1: launch(sites.untimed); break;
      case 2: pending_.emplace_back(launch(sites.drawn), 0); break;
      case 3: pending_.emplace_back(launch(sites.reported), sites.copy); break;
      case 4:
        log_.events.call_entered(++id_, random_() % 2 ? sites.wait : sites.copy, nullptr, start);
        log_.events.call_returned(id_, time_, -5);
        break;
      case 5:  // the sizes fall, so that the peak is overwritten
        log_.events.allocation(time_, sites.allocation, random_() % 300, 1 + random_() % (400'000 - step));
        break;
      case 6: log_.events.release(time_, random_() % 300, random_() % 2); break;
      default:
        while (pending_.size() > 500) complete();
    }
  }

  void complete() {
    std::swap(pending_[random_() % pending_.size()], pending_.back());
    const auto [id, described] = pending_.back();
    pending_.pop_back();
    collector_.time(++time_);
    if (described == 0 && random_() % 50 == 0) return void(collector_.record(log::FailureRecord{id, -5}));
    for (uint64_t left = described != 0 ? 1 + random_() % 3 : 1; left != 0; --left) {
      const uint64_t start = random_() % 100 == 0 ? 0 : time_ - random_() % 50;
      collector_.completion(id, {.start = start, .end = time_}, described);
    }
  }

  uint64_t time_ = MadeUpLog::kStart;
  MadeUpLog log_;
  log::ChunkWriter collector_;
  std::minstd_rand random_;
  std::vector<Sites> sites_;
  std::vector<std::pair<uint64_t, uint32_t>> pending_;
  uint64_t id_ = 0;
};

auto totals_of(const analysis::Summary& summary) {
  std::map<std::string, std::vector<int64_t>> totals;
  const auto set = [&](const std::string& name, auto... values) {
    totals[name] = {static_cast<int64_t>(values)...};
  };
  for (const analysis::SummaryRow& row : summary.rows)
    set(row.name, row.calls, row.timed, row.min, row.max, row.bytes.value_or(0));
  const analysis::Completeness& counts = summary.completeness;
  set("counts", counts.launched(), counts.count(model::Status::failed), counts.count(model::Status::invalid),
      counts.count(model::Status::unfinished), counts.sampled_out(), counts.rejected(), counts.dropped(),
      counts.problems().size());
  set("host", summary.host.waiting, summary.host.launching);
  return totals;
}

auto holders_of(model::Trace& trace, analysis::Moment moment, bool of_driver) {
  analysis::MemoryQuestion question;
  question.moment = moment;
  question.of_driver = of_driver;
  const analysis::MemoryPool pool = analysis::measure_memory(trace, question).use.devices.at(0).own;
  std::map<std::string, std::pair<int64_t, int64_t>> holders{{"time", {pool.time, pool.held}}};
  for (const analysis::MemoryRow& row : pool.rows) holders[row.name] = {row.held.bytes, row.held.count};
  return holders;
}

TEST(Ring, GivesTheTotalsAndTheMemoryOfTheWholeRun) {
  for (const unsigned seed : {1, 2}) {
    const Scratch scratch;
    const std::string whole_path = scratch / "whole", kept_path = scratch / "kept";
    for (const bool keeps : {false, true})
      const RandomProgram program(keeps ? kept_path : whole_path, seed, keeps ? kKeep : 0);
    EXPECT_LE(std::filesystem::file_size(kept_path), kKeep);
    model::Trace whole = input::open_trace({whole_path}), kept = input::open_trace({kept_path});

    const auto& by_line =
        *std::ranges::find(analysis::groupings(), std::string_view("line"), &analysis::Grouping::name);
    const analysis::Summary expected = analysis::summarize(whole, by_line),
                            found = analysis::summarize(kept, by_line);
    EXPECT_GT(found.completeness.overwritten(), found.completeness.launched() / 2);
    EXPECT_EQ(totals_of(found), totals_of(expected));
    for (size_t row = 0; row < expected.rows.size(); ++row)
      EXPECT_NEAR(found.rows.at(row).total, expected.rows[row].total, 1);
    for (const bool of_driver : {false, true}) {
      for (const auto moment : {analysis::Moment::peak, analysis::Moment::end})
        EXPECT_EQ(holders_of(kept, moment, of_driver), holders_of(whole, moment, of_driver));
      EXPECT_LT(holders_of(kept, analysis::Moment::peak, of_driver)["time"].first,
                found.completeness.detail_from());
    }
    EXPECT_EQ(*Collected(kept).commands.back().ranges, "whole run");
  }
}

TEST(Ring, PeakOfSeveralProcessesWasReallyHeldAndItsRangeHasTheTrueOne) {
  const Scratch scratch;
  std::vector<std::string> whole_paths, kept_paths;
  for (const unsigned seed : {1, 2, 3}) {
    const RandomProgram whole(whole_paths.emplace_back(scratch / ("whole" + std::to_string(seed))), seed, 0),
        kept(kept_paths.emplace_back(scratch / ("kept" + std::to_string(seed))), seed, kKeep);
  }
  model::Trace whole = input::open_trace(whole_paths), kept = input::open_trace(kept_paths);
  const auto device_of = [](model::Trace& trace, const analysis::MemoryQuestion& question) {
    const auto devices = analysis::measure_memory(trace, question).use.devices;
    EXPECT_EQ(devices.size(), 1);
    return devices.at(0);
  };
  for (const bool of_driver : {false, true}) {
    const auto truth = device_of(whole, {.of_driver = of_driver}),
               found = device_of(kept, {.of_driver = of_driver});
    const model::MemoryLevel level = truth.own.level;
    EXPECT_FALSE(truth.totals.at(level).peak_at_most);
    EXPECT_LE(found.totals.at(level).peak, truth.totals.at(level).peak);
    EXPECT_GE(found.totals.at(level).peak_at_most, truth.totals.at(level).peak);
    EXPECT_EQ(found.own.held, found.totals.at(level).peak);
    EXPECT_EQ(holders_of(kept, analysis::Moment::end, of_driver),
              holders_of(whole, analysis::Moment::end, of_driver));
  }
}

TEST(DiskReserve, IsATenthWithinLimitsAndSparesASmallLog) {
  constexpr uint64_t kMiB = 1 << 20, kGiB = 1 << 30, kSlotsInMiB = 16;
  const auto size = [](uint64_t disk, uint64_t free, uint64_t log) {
    return log::size_that_leaves_reserve({disk, free}, log / kMiB * kSlotsInMiB);
  };
  EXPECT_EQ(size(50 * kGiB, 6 * kGiB, 20 * kGiB), std::nullopt);
  EXPECT_EQ(size(50 * kGiB, 5 * kGiB, 20 * kGiB), 20 * kGiB + 2 * kMiB);
  EXPECT_EQ(size(9000 * kGiB, 11 * kGiB, 20 * kGiB), std::nullopt);
  EXPECT_EQ(size(250 * kGiB, 320 * kMiB, 10 * kMiB), std::nullopt);
  EXPECT_EQ(size(250 * kGiB, 320 * kMiB, 20 * kMiB), 22 * kMiB);
  EXPECT_EQ(size(kMiB, kMiB, 0), kMiB / 2);
  EXPECT_EQ(size(0, 0, kGiB), std::nullopt);
}

}  // namespace ring
}  // namespace clprof::test
