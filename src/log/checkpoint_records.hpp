// What a checkpoint says, besides the calls, memory and samples that it carries over in their usual records.
#pragma once

#include "log/records.hpp"

namespace clprof::log {

// The last record of a checkpoint, which shows that it is whole.
struct CheckpointRecord {
  static constexpr Tag kTag = Tag::checkpoint;
  uint64_t detail_from = 0;  // on the host's clock; all work that was overwritten had ended by then
  uint64_t orphans = 0;      // completions whose call was not found

  void fields(auto&& field) {
    field(1, detail_from);
    field(2, orphans);
  }
};

// A writer's earlier chunks are in the checkpoint, and so are the first entries of this one.
struct PositionRecord {
  static constexpr Tag kTag = Tag::position;
  uint32_t writer = 0;
  uint64_t sequence = 0;
  uint64_t entries = 0;

  void fields(auto&& field) {
    field(1, writer);
    field(2, sequence);
    field(3, entries);
  }
};

// The overwritten calls of a site, or their commands that the driver described by one site.
struct TotalsRecord {
  static constexpr Tag kTag = Tag::totals;
  uint32_t site = 0;  // zero if the call is not known
  uint32_t described = 0;
  uint64_t timed = 0;
  uint64_t time = 0;  // this and the next three are of the timed
  uint64_t least = 0;
  uint64_t most = 0;
  uint64_t squares = 0;  // if the site is sampled: their sum, as the bits of a double
  uint64_t bytes = 0;    // of the timed and the untimed
  uint64_t untimed = 0;
  uint64_t failed = 0;
  uint64_t invalid = 0;
  uint64_t unfinished = 0;
  uint64_t call_time = 0;
  uint64_t refused = 0;

  void fields(auto&& field) {
    field(1, site);
    field(2, described);
    field(3, timed);
    field(4, time);
    field(5, least);
    field(6, most);
    field(7, squares);
    field(8, bytes);
    field(9, untimed);
    field(10, failed);
    field(11, invalid);
    field(12, unfinished);
    field(13, call_time);
    field(14, refused);
  }
};

// As model::MemoryLevel.
enum class Level : uint8_t { driver, host, tensors, reserved };
inline constexpr size_t kLevels = 4;

// The change in what a site held, from one overwritten peak to the next. After the last, they return to zero.
struct MemoryStepRecord {
  static constexpr Tag kTag = Tag::memory_step;
  uint64_t time = 0;
  uint32_t device = 0;
  uint8_t level = 0;
  uint32_t site = 0;  // zero if it has none
  int64_t bytes = 0;
  int64_t count = 0;

  void fields(auto&& field) {
    field(1, time);
    field(2, device);
    field(3, level);
    field(4, site);
    field(5, bytes);
    field(6, count);
  }
};

// The driver has reported a command of this call, and may report more.
struct AnsweredRecord {
  static constexpr Tag kTag = Tag::answered;
  uint64_t call = 0;

  void fields(auto&& field) { field(1, call); }
};

}  // namespace clprof::log
