// The bytes of a log. docs/log-format.md is the specification; released values never change.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace clprof::log {

static_assert(std::endian::native == std::endian::little, "headers are copied as they lie in memory");

inline constexpr std::array<char, 8> kFileMagic{'\x89', 'C', 'L', 'P', 'R', 'O', 'F', '\n'};
inline constexpr uint32_t kChunkMagic = 0x4b4e4843;  // "CHNK"
inline constexpr uint16_t kMajorVersion = 1;
inline constexpr uint16_t kMinorVersion = 6;
inline constexpr uint32_t kSlotSize = 64 * 1024;
inline constexpr uint32_t kDefinitionWriter = 0;
// Its chunks hold what is kept of those that were overwritten. Their sequence is `generation << kPartBits |
// part`.
inline constexpr uint32_t kCheckpointWriter = UINT32_MAX;
inline constexpr unsigned kPartBits = 24;
// Required features: slots may be used again, and records may be packed.
inline constexpr uint64_t kReusesSlots = 1, kPacksRecords = 2;
// A writer numbers its calls 1, 2, 3... above its own id, shifted by this much.
inline constexpr unsigned kCallNumberBits = 40;
// Ids around this one are the driver's own numbers for its calls, and have gaps.
inline constexpr uint64_t kDriverIdBase = uint64_t{1} << 62;
// Ids from this one on are for the calls that end user events.
inline constexpr uint64_t kSignalIdBase = uint64_t{2} << 62;
// And those from this one on are for ranges that began before recording did.
inline constexpr uint64_t kWaitingIdBase = uint64_t{3} << 62;

// Words that change while the program runs. They live in the header, where a full disk cannot refuse them.
enum class Status : uint8_t {
  slots,
  dropped,
  stop_reason,
  alive_ns,
  ended,
  signal,
  tail_missing,
  checkpoints
};
// The value of `ended` is 1 if the exit status is not known, and else that status plus this.
inline constexpr uint64_t kExitStatusBase = 256;
// A value of `tail_missing`: not even the tail has it all.
inline constexpr uint64_t kSomeOutsideTail = 2;
// The last three are never in a log that can be read.
enum class StopReason : uint8_t {
  none,
  size_cap,
  file_size_limit,
  disk_full,
  write_error,
  out_of_memory,
  nothing_to_overwrite,
  overwritten,
  deleted,
  not_created
};

struct FileHeader {
  std::array<char, 8> magic = kFileMagic;
  uint16_t major = kMajorVersion;
  uint16_t minor = kMinorVersion;
  uint32_t slot_size = kSlotSize;
  uint64_t required_features = kPacksRecords;
  uint64_t file_id = 0;
  std::array<uint8_t, 28> reserved{};
  uint32_t crc = 0;
  std::array<uint64_t, 8> status{};
};
static_assert(sizeof(FileHeader) == 128 && offsetof(FileHeader, status) == 64);

struct ChunkHeader {
  uint32_t magic = kChunkMagic;
  uint32_t writer = 0;
  uint64_t sequence = 0;
  uint64_t base_time = 0;
  uint64_t commit = 0;
};
static_assert(sizeof(ChunkHeader) == 32);

constexpr uint64_t commit_word(uint32_t used, uint32_t crc) { return uint64_t{crc} << 32 | used; }
constexpr uint32_t committed_bytes(uint64_t commit) { return static_cast<uint32_t>(commit); }
constexpr uint32_t committed_crc(uint64_t commit) { return static_cast<uint32_t>(commit >> 32); }

constexpr uint64_t chunk_offset(uint64_t slot) { return slot == 0 ? sizeof(FileHeader) : slot * kSlotSize; }

// A status word is a 56-bit value under the XOR of its seven bytes, so that one store keeps it valid.
constexpr uint64_t status_value(uint64_t word) { return word & ((uint64_t{1} << 56) - 1); }
constexpr uint64_t status_word(uint64_t value) {
  value = status_value(value);
  uint64_t check = value ^ value >> 32;
  check ^= check >> 16;
  check ^= check >> 8;
  return check << 56 | value;
}

// The first byte of a record: its type in the highest set bit, flags below.
namespace head {
inline constexpr uint8_t kTagged = 0x01;
inline constexpr uint8_t kTime = 0x02;

inline constexpr uint8_t kReturn = 0x04;
inline constexpr uint8_t kReturnHasId = 0x01;
inline constexpr uint8_t kReturnHasError = 0x02;

inline constexpr uint8_t kCompletion = 0x40;
inline constexpr uint8_t kCompletionHasId = 0x01;
inline constexpr uint8_t kCompletionHasSite = 0x02;
inline constexpr uint8_t kCompletionHasQueued = 0x04;
inline constexpr uint8_t kSubmitFromLastEnd = 0x08;
inline constexpr uint8_t kStartFromLastEnd = 0x10;
inline constexpr uint8_t kCompletionSameId = 0x20;

inline constexpr uint8_t kCall = 0x80;
inline constexpr uint8_t kCallHasId = 0x40;
inline constexpr uint8_t kCallOpen = 0x20;
inline constexpr uint8_t kCallSiteMask = 0x1f;  // all ones: the site's delta follows as a varint
}  // namespace head

// No call, return, completion or time record is longer.
inline constexpr size_t kMaxCompactRecord = 64;
// Longer text is split over several string records.
inline constexpr size_t kMaxStringPiece = 8 * 1024;
inline constexpr size_t kMaxString = 1024 * 1024;

// What compact records are relative to. Writer and reader reset it at the start of each chunk.
struct DeltaState {
  uint64_t time = 0;
  uint64_t call_id = 0;
  uint64_t call_site = 0;
  uint64_t completion_id = 0;
  uint64_t completion_site = 0;
  uint64_t queued = 0;
  uint64_t end = 0;
  uint64_t handle = 0;
};

}  // namespace clprof::log
