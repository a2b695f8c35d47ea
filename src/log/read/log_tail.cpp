#include "log/read/log_tail.hpp"

#include <map>

#include "log/checksum.hpp"
#include "log/tail_file.hpp"
#include "support/error.hpp"

namespace clprof::log {
namespace {

// On a network file system a header can arrive before the bytes that it counts.
constexpr uint32_t kMostFailedChecks = 5;

}  // namespace

LogTail::LogTail(std::string path)
    : path_(std::move(path)), header_(LogReader(path_, LogReader::Extent::first_slot).header()) {}

File LogTail::open() const { return File::open_to_read(path_); }

void LogTail::settle() const { settle_tail_of(path_.c_str(), header_.file_id); }

// The status is read first and the definitions last, so that each covers all that was seen before it.
void LogTail::refresh() {
  const File file = open();
  FileHeader latest;
  if (file.read_at(&latest, sizeof latest, 0) < sizeof latest || latest.file_id != header_.file_id)
    throw Error("{}: the file was replaced while it was being followed", path_);
  for (size_t i = 0; i < latest.status.size(); ++i) {
    if (latest.status[i] == status_word(latest.status[i])) header_.status[i] = latest.status[i];
  }
  find_new_chunks(file);
  reread_headers(file, false);
  find_new_chunks(file);
  reread_headers(file, true);
}

void LogTail::find_new_chunks(const File& file) {
  for (ChunkHeader header; file.read_at(&header, sizeof header, chunk_offset(next_slot_)) == sizeof header;
       ++next_slot_) {
    if (is_valid(header, next_slot_)) {
      header.commit = 0;
      chunks_.push_back({.slot = next_slot_, .header = header});
    } else if (next_slot_ < status(Status::slots)) {
      ++damaged_chunks_;
    } else {
      return;  // it is still being set up
    }
  }
}

void LogTail::reread_headers(const File& file, bool of_definitions) {
  std::map<uint32_t, uint64_t> last_slots;
  for (const Chunk& chunk : chunks_) last_slots[chunk.header.writer] = chunk.slot;
  for (Chunk& chunk : chunks_) {
    if ((chunk.header.writer == kDefinitionWriter) != of_definitions) continue;
    chunk.is_final = last_slots[chunk.header.writer] != chunk.slot;
    ChunkHeader header;
    if (file.read_at(&header, sizeof header, chunk_offset(chunk.slot)) == sizeof header &&
        is_valid(header, chunk.slot))
      chunk.header.commit = header.commit;
  }
}

void LogTail::read(bool definitions, const Visit& visit) {
  std::optional<File> file;  // not opened for nothing: the log may have been removed
  for (auto chunk = chunks_.begin(); chunk != chunks_.end();) {
    bool is_done = false;
    if ((chunk->header.writer == kDefinitionWriter) == definitions) {
      const bool has_more = committed_bytes(chunk->header.commit) > chunk->read_bytes;
      if (has_more && !file) file.emplace(open());
      const bool is_whole = !has_more || read_chunk(*file, *chunk, visit);
      const bool is_damaged =
          !is_whole && (++chunk->failed_checks > kMostFailedChecks || status(Status::ended));
      damaged_chunks_ += is_damaged;
      is_done = is_damaged || (is_whole && chunk->is_final);
    }
    chunk = is_done ? chunks_.erase(chunk) : std::next(chunk);
  }
}

bool LogTail::read_chunk(const File& file, Chunk& chunk, const Visit& visit) const {
  const uint32_t committed = committed_bytes(chunk.header.commit);

  if (!chunk.decoder) {
    chunk.decoder.emplace("", chunk.header.base_time);
    chunk.crc = chunk_crc_start(header_.file_id, chunk.header);
  }
  std::string bytes(committed - chunk.read_bytes, '\0');
  const uint64_t offset = chunk_offset(chunk.slot) + sizeof(ChunkHeader) + chunk.read_bytes;
  if (file.read_at(bytes.data(), bytes.size(), offset) < bytes.size()) return false;
  const uint32_t crc = crc_extend(chunk.crc, bytes.data(), bytes.size());
  if (~crc != committed_crc(chunk.header.commit)) return false;
  chunk.crc = crc;
  chunk.read_bytes = committed;
  chunk.failed_checks = 0;

  chunk.decoder->go_on_with(bytes);
  for (Entry entry; chunk.decoder->next(entry);) visit(entry);
  if (chunk.decoder->failed()) chunk.failed_checks = kMostFailedChecks;
  return !chunk.decoder->failed();
}

}  // namespace clprof::log
