// Finds which chunks a log has, while its program may be adding some and overwriting others.
#include <algorithm>
#include <filesystem>
#include <utility>

#include "log/read/log_reader.hpp"

namespace clprof::log {
namespace {

bool has_just_changed(const std::string& path) {
  std::error_code ignored;
  return std::chrono::file_clock::now() - std::filesystem::last_write_time(path, ignored) <
         std::chrono::seconds(10);
}

}  // namespace

// The status has been read first, and the definitions come last, so that they cover all events.
void LogReader::index(const File& file, bool is_first) {
  const bool is_wrapping = is_ring() && !status(Status::ended) && has_just_changed(path_);
  if (is_ring() && (is_wrapping || !is_first)) {
    find_in_ring(file, !is_first);
  } else {
    find_in_new_slots(file);
    const uint64_t claimed = extent_ == Extent::first_slot ? 0 : status(Status::slots);
    if (is_first && next_slot_ < claimed && (!is_growing() || status(Status::ended))) {
      damage_.cut_short = true;
      damage_.chunks += claimed - next_slot_;
    }
  }
  update(file, false, is_first);
  if (is_wrapping) copy_oldest(file);
  if (is_ring() && is_first) leave_out_folded(file);

  is_ring() ? find_in_ring(file, is_growing()) : find_in_new_slots(file);
  update(file, true, is_first);
  file_size_ = file.size();
}

void LogReader::find_in_new_slots(const File& file) {
  const uint64_t end = extent_ == Extent::first_slot ? 1 : UINT64_MAX;
  for (ChunkHeader header;
       next_slot_ < end && file.read_at(&header, sizeof header, chunk_offset(next_slot_)) == sizeof header;
       ++next_slot_) {
    if (is_valid(header, next_slot_)) {
      note_found({next_slot_, header});
    } else if (next_slot_ < status(Status::slots)) {
      ++damage_.chunks;
    } else if (is_growing()) {
      return;  // it is still being set up
    }
  }
}

// A scan can miss a chunk that is placed behind it, and see that chunk's successor. So a first scan only
// notes each writer's last chunk, and a second takes those up to there.
void LogReader::find_in_ring(const File& file, bool follows_sequences) {
  std::map<uint32_t, uint64_t> ends;
  for (const PlacedChunk& chunk : scan_slots(file)) ends[chunk.header.writer] = chunk.header.sequence + 1;
  std::optional<Checkpoint> latest;
  for (const PlacedChunk& chunk : scan_slots(file)) {
    const uint32_t writer = chunk.header.writer;
    const uint64_t sequence = chunk.header.sequence, next = next_sequences_[writer];
    if (writer == kCheckpointWriter || sequence < next || sequence >= ends[writer]) continue;
    if (follows_sequences && sequence != next) {
      // A gap that no checkpoint explains may yet be filled, unless the log has ended.
      if (!latest) latest = Checkpoint::read(file, header_.file_id);
      was_overtaken_ |= latest->position_of(writer).sequence > next;
      if (was_overtaken_ || !status(Status::ended)) continue;
      ++damage_.chunks;
    }
    note_found(chunk);
  }
}

void LogReader::note_found(const PlacedChunk& chunk) {
  if (chunk.header.writer == kCheckpointWriter) return;
  uint64_t& next = next_sequences_[chunk.header.writer];
  next = std::max(next, chunk.header.sequence + 1);
  found_.push_back(chunk);
}

// Takes in the chunks of one kind that were found, and sees how far each has been written.
void LogReader::update(const File& file, bool of_definitions, bool is_first) {
  std::vector<Chunk>& chunks = of_definitions ? definitions_ : events_;
  std::erase_if(found_, [&](const PlacedChunk& chunk) {
    if ((chunk.header.writer == kDefinitionWriter) != of_definitions) return false;
    chunks.push_back({chunk, checkpoint_.entries_in(chunk.header)});
    return true;
  });
  for (Chunk& chunk : chunks) {
    if (chunk.is_final && chunk.copy) continue;
    chunk.is_final = chunk.header.sequence + 1 < next_sequences_[chunk.header.writer];
    ChunkHeader header;
    if (file.read_at(&header, sizeof header, chunk_offset(chunk.slot)) != sizeof header ||
        !is_valid(header, chunk.slot))
      continue;
    if (!chunk.is_same_as(header)) {
      was_overtaken_ |= is_ring() && !is_first;  // the first time, the checkpoint that is read next has it
    } else if (std::exchange(chunk.header.commit, header.commit) != header.commit) {
      chunk.copy.reset();
    }
  }
  if (!of_definitions) sort_for_merge(chunks);
  if (of_definitions && is_ring())
    std::ranges::sort(chunks, {}, [](const Chunk& chunk) { return chunk.header.sequence; });
}

// They are the next to be overwritten, and decoding them takes far longer than copying them.
void LogReader::copy_oldest(const File& file) {
  constexpr uint64_t kMostOfOneLog = 256 << 20, kMostOfAll = uint64_t{2} << 30;
  static std::weak_ptr<File> shared;
  copies_ = shared.lock();
  if (!copies_) shared = copies_ = std::make_shared<File>(File::scratch());
  uint64_t end = copies_->size();
  const uint64_t limit = std::min(end + kMostOfOneLog, kMostOfAll);
  std::string bytes;
  for (Chunk& chunk : events_) {
    if (end >= limit) return;
    if (chunk.copy || chunk.unread_bytes() == 0 || !read_unread(file, chunk, bytes)) continue;
    copies_->write_at(bytes.data(), bytes.size(), end);
    chunk.copy = std::exchange(end, end + bytes.size());
  }
}

void LogReader::leave_out_folded(const File& file) {
  checkpoint_ = Checkpoint::read(file, header_.file_id);
  damage_.chunks += checkpoint_.is_outdated();
  std::erase_if(events_, [&](const Chunk& chunk) {
    return chunk.header.sequence < checkpoint_.position_of(chunk.header.writer).sequence;
  });
  for (Chunk& chunk : events_) chunk.folded_entries = checkpoint_.entries_in(chunk.header);
  for (const auto& [writer, position] : checkpoint_.positions())
    next_sequences_[writer] = std::max(next_sequences_[writer], position.sequence);
}

}  // namespace clprof::log
