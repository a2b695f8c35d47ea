#include "log/read/log_reader.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "log/checksum.hpp"
#include "log/tail_file.hpp"
#include "support/error.hpp"

namespace clprof::log {
namespace {

bool has_just_changed(const std::string& path) {
  std::error_code ignored;
  return std::chrono::file_clock::now() - std::filesystem::last_write_time(path, ignored) <
         std::chrono::seconds(10);
}

}  // namespace

bool LogReader::has_magic(std::string_view first_bytes) {
  return first_bytes.starts_with(std::string_view(kFileMagic.data(), kFileMagic.size()));
}

LogReader::LogReader(std::string path, Extent extent) : path_(std::move(path)) {
  const File file = File::open_to_read(path_);
  read_header(file);
  if (extent == Extent::whole && !status(Status::ended) && settle_tail_of(path_.c_str(), header_.file_id))
    read_header(file);
  const bool is_ring = extent == Extent::whole && (header_.required_features & kReusesSlots);
  if (is_ring && !status(Status::ended) && has_just_changed(path_)) {
    index_live_ring(file);
  } else {
    index_chunks(file, extent == Extent::whole ? UINT64_MAX : 1);
  }
  if (is_ring) leave_out_folded(file);
}

void LogReader::read_header(const File& file) {
  const size_t size = file.read_at(&header_, sizeof header_, 0);
  if (size == 0) throw Error("{}: the file is empty", path_);
  const size_t magic_size = std::min(size, kFileMagic.size());
  if (!std::equal(kFileMagic.begin(), kFileMagic.begin() + magic_size, header_.magic.begin())) {
    throw Error("{}: not a clprof log", path_);
  }
  if (size < sizeof header_) throw Error("{}: the log is cut short inside its header", path_);
  if (header_.major > kMajorVersion) {
    throw Error("{}: log format {}.{} is newer than this clprof reads ({}.x); upgrade clprof", path_,
                header_.major, header_.minor, kMajorVersion);
  }
  if (header_.crc != header_crc(header_) || header_.slot_size != kSlotSize) {
    throw Error("{}: the log's header is damaged", path_);
  }
  if ((header_.required_features & ~(kReusesSlots | kPacksRecords)) != 0) {
    throw Error("{}: the log needs features newer than this clprof ({:#x}); upgrade clprof", path_,
                header_.required_features);
  }
  for (uint64_t& word : header_.status) {
    if (word == status_word(word)) continue;
    word = 0;
    damage_.status_words = true;
  }
}

void LogReader::index_chunks(const File& file, uint64_t slot_limit) {
  const uint64_t claimed = std::min(status(Status::slots), slot_limit);
  const auto scan = [&](uint64_t slot) {
    Chunk chunk{{slot}, slot};
    if (file.read_at(&chunk.header, sizeof chunk.header, chunk_offset(slot)) < sizeof chunk.header)
      return false;
    if (is_valid(chunk.header, slot)) {
      if (chunk.header.writer != kCheckpointWriter)
        (chunk.header.writer == kDefinitionWriter ? definitions_ : events_).push_back(chunk);
    } else if (slot < claimed) {  // a later one is still being set up
      ++damage_.chunks;
    }
    return true;
  };
  uint64_t slots = 0;
  while (slots < slot_limit && scan(slots)) ++slots;
  if (slots < claimed) {
    damage_.cut_short = true;
    damage_.chunks += claimed - slots;
  }
  // In a live log, definitions may have been added for the events that were just seen.
  for (Chunk& chunk : definitions_)
    file.read_at(&chunk.header, sizeof chunk.header, chunk_offset(chunk.slot));
  const size_t event_chunks = events_.size();
  while (slots < slot_limit && scan(slots)) ++slots;
  events_.resize(event_chunks);

  file_size_ = file.size();
  std::ranges::stable_sort(events_, {}, [](const Chunk& chunk) { return chunk.header.base_time; });
}

uint64_t LogReader::event_bytes() const {
  uint64_t bytes = 0;
  for (const Chunk& chunk : events_) bytes += committed_bytes(chunk.header.commit);
  return bytes;
}

void LogReader::mark_damaged(Chunk& chunk) {
  if (!std::exchange(chunk.damaged, true)) ++damage_.chunks;
}

// A cut does not change the bytes before it, so those are used although their CRC cannot be checked.
std::string LogReader::load(const File& file, Chunk& chunk) {
  std::string payload(std::min(committed_bytes(chunk.header.commit), kSlotSize), '\0');
  if (chunk.copy) {
    copies_->read_at(payload.data(), payload.size(), *chunk.copy);
    return payload;
  }
  const size_t size =
      file.read_at(payload.data(), payload.size(), chunk_offset(chunk.slot) + sizeof(ChunkHeader));
  if (size < payload.size()) {
    damage_.cut_short = true;
    mark_damaged(chunk);
    payload.resize(size);
  } else if (~crc_extend(chunk_crc_start(header_.file_id, chunk.header), payload.data(), size) !=
             committed_crc(chunk.header.commit)) {
    if (!status(Status::ended) && is_overwritten(file, chunk))
      throw Error(
          "{}: its program overwrote a part of it while that was being read; try again, or use clprof top",
          path_);
    mark_damaged(chunk);
    payload.clear();
  }
  return payload;
}

void LogReader::read_definitions(const Visit& visit) {
  const File file = File::open_to_read(path_);
  for (Chunk& chunk : definitions_) {
    const std::string payload = load(file, chunk);
    ChunkDecoder decoder(payload, chunk.header.base_time);
    for (Entry entry; decoder.next(entry);) visit(entry);
    if (decoder.failed()) mark_damaged(chunk);
  }
}

}  // namespace clprof::log
