#include "log/write/disk_writer.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "log/checksum.hpp"
#include "log/write/disk_reserve.hpp"

namespace clprof::log {

DiskWriter::DiskWriter(uint64_t file_id, const FileOptions& options, Progress progress)
    : file_id_(file_id), options_(options), progress_(std::move(progress)), kept_size_(options.keep) {}

int DiskWriter::create(const std::string& path, mode_t mode, StatusWords status) {
  status_ = status;
  FileHeader header{.file_id = file_id_};
  header.crc = header_crc(header);
  int error = file_.create(path, {reinterpret_cast<const char*>(&header), sizeof header}, mode);
  if (error != 0) return error;
  if (options_.keep != 0) error = keep_within(options_.keep);
  if (error == 0) error = look_at_disk();
  if (error == 0) error = grow();
  if (error != 0) unlink(path.c_str());
  return error;
}

bool DiskWriter::is_on_local_disk() const {
  struct statfs system {};
  if (fstatfs(file_.number(), &system) != 0) return false;
  constexpr long kZfs = 0x2fc12fc1;
  constexpr auto kLocal = std::to_array<long>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, kZfs});
  return std::ranges::find(kLocal, system.f_type) != kLocal.end();
}

int DiskWriter::size_of_slot(uint64_t slot, size_t& size) const {
  constexpr uint64_t kLeast = FileOptions::kLeastMaxSize;
  const uint64_t offset = slot * kSlotSize, cap = std::max(options_.max_size, kLeast);
  const uint64_t limit = file_size_limit();
  if (cap < offset + kLeast) return kOverSizeCap;
  if (limit < offset + kLeast) return EFBIG;
  size = std::min<uint64_t>(kSlotSize, std::min(cap, limit) - offset);
  return 0;
}

// Zeros are written first, so that a chunk which has a slot has its room on the disk too.
int DiskWriter::grow() {
  static std::array<uint8_t, kSlotSize> zeros;  // not const, so that it takes no room in the library
  size_t size = 0;
  if (const int error = size_of_slot(slots_, size)) return error;
  const uint64_t end = slots_ * kSlotSize + size;
  if (end > room_on_disk_) return ENOSPC;
  if (const int error = file_.write(zeros.data(), end - chunk_offset(slots_), chunk_offset(slots_))) {
    [[maybe_unused]] const int ignored = ftruncate(file_.number(), std::max(size_, sizeof(FileHeader)));
    return error;
  }
  size_ = end;
  ++slots_;
  return 0;
}

// One slot is left for the names that the tool may add. With a size of zero, the log grows again.
int DiskWriter::keep_within(uint64_t size) {
  ring_.set_capacity(size != 0 ? size / kSlotSize - 1 : 0);
  kept_size_ = size;
  FileHeader header{.required_features = kReusesSlots | kPacksRecords, .file_id = file_id_};
  header.crc = header_crc(header);
  return file_.write(&header, offsetof(FileHeader, status), 0);
}

// A limit that the disk has set stays as it is, or the log would creep into the reserve, until there is room.
int DiskWriter::look_at_disk() {
  const bool is_limited = is_limited_by_disk_ || room_on_disk_ != UINT64_MAX;
  if (!is_limited && slots_ < next_look_) return 0;
  next_look_ = slots_ + kSlotsBetweenLooks;
  const auto size = size_that_leaves_reserve(disk_space(file_.number()), slots_);
  if (!size) {
    room_on_disk_ = UINT64_MAX;
    return is_limited_by_disk_.exchange(false) ? keep_within(options_.keep) : 0;
  }
  if (is_limited_by_disk_ || *size >= options_.max_size || (kept_size_ != 0 && *size >= kept_size_)) return 0;
  constexpr uint64_t kHalfOfLeast = FileOptions::kLeastKeep / 2;
  is_limited_by_disk_ = *size >= std::max(slots_ * kSlotSize, kHalfOfLeast) + kHalfOfLeast;
  room_on_disk_ = is_limited_by_disk_ ? UINT64_MAX : std::min(room_on_disk_, *size);
  return is_limited_by_disk_ ? keep_within(*size) : 0;
}

// Whatever has taken the log's place is not ours to write to.
int DiskWriter::check_file() {
  if (loss_ != 0) return loss_;
  if (const int error = file_.verify()) return error;
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) return errno;
  uint64_t id = 0;
  const bool is_intact = static_cast<uint64_t>(status.st_size) >= size_ &&
                         file_.read(&id, sizeof id, offsetof(FileHeader, file_id)) == sizeof id &&
                         id == file_id_;
  // Some file systems count no links.
  const bool had_a_name = std::exchange(has_a_name_, status.st_nlink != 0);
  if (!is_intact || (had_a_name && !has_a_name_)) loss_ = is_intact ? kDeleted : kOverwritten;
  return loss_;
}

// A completion must not be folded before its call, which may be in a chunk that is still waiting.
uint64_t DiskWriter::earliest_waiting() const {
  uint64_t earliest = UINT64_MAX;
  for (const BufferedChunk& chunk : waiting) {
    ChunkDecoder decoder = chunk.decoder_up_to(chunk.seen_commit);
    for (Entry entry; decoder.next(entry);) {
      if (entry.type == Entry::Type::tagged && !is_of_memory(entry.tag))
        continue;  // it has no time of its own
      earliest = std::min(earliest, decoder.time());
      break;
    }
  }
  return earliest;
}

int DiskWriter::make_room(bool early) {
  for (uint64_t before = UINT64_MAX;
       ring_.needs_room(early) && std::exchange(before, ring_.generation()) != ring_.generation();) {
    int error = 0;
    // Folding needs them. They are few, and the ring has slots to spare.
    for (auto chunk = waiting.begin(); error == 0 && chunk != waiting.end();) {
      chunk->has_definitions() ? void(error = place(chunk++)) : void(++chunk);
    }
    if (error == 0) error = write_placed();
    if (error == 0) error = ring_.make_room(earliest_waiting());
    if (error != 0) return error;
    status_->raise(Status::slots, slots_);
    status_->raise(Status::checkpoints, ring_.generation());
    progress_(nullptr);
  }
  return 0;
}

// Readers take a chunk to be whole once its writer has another, so the one before is written first.
int DiskWriter::place(Chunk chunk) {
  const ChunkHeader& filled = *chunk->header();
  int error = write_placed(filled.writer);
  if (error == 0 && chunks_placed_ != 0)
    error = ring_.take_slot(chunk->slot);  // the first came with the file
  if (error != 0) return error;
  ChunkHeader empty{.writer = filled.writer, .sequence = filled.sequence, .base_time = filled.base_time};
  empty.commit = chunk->written_commit;
  std::atomic_ref(chunk->frame->slot_plus_one) = chunk->slot + 1;
  placed.splice(placed.end(), waiting, chunk);
  ++chunks_placed_;
  ring_.note_chunk(chunk->slot, empty);
  error = file_.write(&empty, sizeof empty, chunk_offset(chunk->slot));
  status_->raise(Status::slots, slots_);
  progress_(nullptr);
  return error;
}

int DiskWriter::write_chunk(Chunk chunk) {
  if (chunk->seen_commit != chunk->written_commit) {
    const uint64_t offset = chunk_offset(chunk->slot);
    const uint32_t from = committed_bytes(chunk->written_commit);
    const ChunkHeader& filled = *chunk->header();
    const ChunkHeader header{kChunkMagic, filled.writer, filled.sequence, filled.base_time,
                             chunk->seen_commit};
    int error = file_.write(chunk->payload() + from, committed_bytes(header.commit) - from,
                            offset + sizeof header + from);
    if (error == 0) error = file_.write(&header, sizeof header, offset);
    if (error != 0) return error;
    chunk->written_commit = header.commit;
  }
  if (chunk->is_final) {
    progress_(&*chunk);
    placed.erase(chunk);
  }
  return 0;
}

// Definitions go first, so that no record is in the file before its own.
int DiskWriter::write_placed(std::optional<uint32_t> only_writer) {
  for (const bool definitions : {true, false}) {
    for (auto next = placed.begin(); next != placed.end();) {
      const auto chunk = next++;
      if (chunk->has_definitions() != definitions ||
          (!definitions && only_writer && chunk->header()->writer != *only_writer))
        continue;
      if (const int error = write_chunk(chunk)) return error;
    }
  }
  return 0;
}

int DiskWriter::write() {
  int error = check_file();
  if (error != 0) return error;
  while (error == 0 && !waiting.empty()) {
    error = check_file();
    if (error == 0) error = look_at_disk();
    if (error == 0 && chunks_placed_ != 0) error = make_room(false);
    if (error == 0 && !waiting.empty()) error = place(waiting.begin());
  }
  if (loss_ != 0) return loss_;
  // Those that have their slots can be written even when the others cannot.
  const bool lacks_definitions = std::ranges::any_of(waiting, &BufferedChunk::has_definitions);
  const int write_error = write_placed(lacks_definitions ? std::optional(kDefinitionWriter) : std::nullopt);
  if (error == 0) error = write_error;
  if (error == 0) error = look_at_disk();
  return error == 0 && chunks_placed_ != 0 ? make_room(true) : error;
}

int DiskWriter::write_status(bool is_finished) {
  StatusWords::Words words = status_->copy();
  // A reader that finds the log ended stops following it, so that must not come before the last records.
  if (!is_finished) words[static_cast<size_t>(Status::ended)] = status_word(0);
  if (loss_ != 0 || words == written_status_) return 0;
  const int error = file_.write(words.data(), sizeof words, offsetof(FileHeader, status));
  if (error == 0) written_status_ = words;
  return error;
}

// Records that come later lengthen the file again.
int DiskWriter::finish() {
  if (loss_ != 0) return 0;
  if (!placed.empty() && placed.back().slot + 1 == slots_ && ring_.generation() == 0) {
    const BufferedChunk& last = placed.back();
    const uint64_t size =
        chunk_offset(last.slot) + sizeof(ChunkHeader) + committed_bytes(last.written_commit);
    if (ftruncate(file_.number(), static_cast<off_t>(size)) == 0) size_ = size;
  }
  return file_.late_error();
}

}  // namespace clprof::log
