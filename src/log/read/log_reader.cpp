#include "log/read/log_reader.hpp"

#include <algorithm>
#include <utility>

#include "log/checksum.hpp"
#include "log/tail_file.hpp"
#include "support/error.hpp"

namespace clprof::log {

bool LogReader::has_magic(std::string_view first_bytes) {
  return first_bytes.starts_with(std::string_view(kFileMagic.data(), kFileMagic.size()));
}

LogReader::LogReader(std::string path, Extent extent) : path_(std::move(path)), extent_(extent) {
  const File file = File::open_to_read(path_);
  read_header(file);
  if (extent == Extent::whole && !status(Status::ended) && settle_tail_of(path_.c_str(), header_.file_id))
    read_header(file);
  index(file, true);
}

void LogReader::refresh() {
  const File file = File::open_to_read(path_);
  FileHeader latest;
  if (file.read_at(&latest, sizeof latest, 0) < sizeof latest || latest.file_id != header_.file_id)
    throw Error("{}: the file was replaced while it was being followed", path_);
  header_.required_features = latest.required_features;
  take_status(latest);
  index(file, false);
}

void LogReader::settle() const { settle_tail_of(path_.c_str(), header_.file_id); }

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
  const FileHeader unchecked = header_;
  header_.status = {};
  take_status(unchecked);
}

void LogReader::take_status(const FileHeader& latest) {
  for (size_t i = 0; i < latest.status.size(); ++i) {
    const bool is_intact = latest.status[i] == status_word(latest.status[i]);
    if (is_intact) header_.status[i] = latest.status[i];
    damage_.status_words |= !is_intact;
  }
}

uint64_t LogReader::event_bytes() const {
  uint64_t bytes = 0;
  for (const Chunk& chunk : events_) bytes += committed_bytes(chunk.header.commit);
  return bytes;
}

void LogReader::mark_damaged(Chunk& chunk) {
  if (!std::exchange(chunk.is_damaged, true)) ++damage_.chunks;
}

bool LogReader::read_unread(const File& file, const Chunk& chunk, std::string& bytes) const {
  bytes.resize(chunk.unread_bytes());
  if (chunk.copy) return copies_->read_at(bytes.data(), bytes.size(), *chunk.copy) == bytes.size();
  bytes.resize(file.read_at(bytes.data(), bytes.size(),
                            chunk_offset(chunk.slot) + sizeof(ChunkHeader) + chunk.read_bytes()));
  const uint32_t crc = chunk.read_bytes() != 0 ? ~committed_crc(chunk.read_commit)
                                               : chunk_crc_start(header_.file_id, chunk.header);
  return bytes.size() == chunk.unread_bytes() && match_commit(crc, bytes, chunk.header.commit);
}

std::string LogReader::load(const File& file, Chunk& chunk) {
  // On a network file system a header can arrive before the bytes that it counts.
  constexpr uint32_t kMostFailedChecks = 5;
  std::string bytes;
  if (read_unread(file, chunk, bytes)) {
    if (is_growing()) chunk.read_commit = chunk.header.commit, chunk.failed_checks = 0;
    return bytes;
  }
  if (!status(Status::ended) && is_overwritten(file, chunk)) {
    if (!is_growing())
      throw Error(
          "{}: its program overwrote a part of it while that was being read; try again, or use clprof top",
          path_);
    was_overtaken_ = true;
    return {};
  }
  if (is_growing() && !status(Status::ended) && ++chunk.failed_checks <= kMostFailedChecks) return {};
  // A cut does not change the bytes before it, so those are used although their CRC cannot be checked.
  const bool is_cut = bytes.size() < chunk.unread_bytes();
  damage_.cut_short |= is_cut;
  mark_damaged(chunk);
  return is_cut ? bytes : "";
}

void LogReader::walk(std::span<Chunk> chunks, const Visit& visit,
                     const std::function<void(uint64_t)>& progress) {
  std::optional<File> file;  // not opened for nothing: a growing log may have been removed
  uint64_t open_bytes = 0;
  const auto open = [&](Chunk& chunk) {
    OpenChunk opened{.decoder = chunk.decoder ? *chunk.decoder : ChunkDecoder({}, chunk.header.base_time),
                     .skip = chunk.folded_entries};
    if (is_growing() && chunk.unread_bytes() == 0) return opened;
    if (!file) file.emplace(File::open_to_read(path_));
    opened.bytes = load(*file, chunk);
    if ((open_bytes += opened.bytes.size()) > kMostOpenBytes)
      throw Error("{}: has over {} MiB of chunks that overlap in time, which is too much", path_,
                  kMostOpenBytes >> 20);
    return opened;
  };
  const auto close = [&](Chunk& chunk, const OpenChunk& opened) {
    if (opened.decoder.failed()) mark_damaged(chunk);
    open_bytes -= opened.bytes.size();
    if (progress) progress(committed_bytes(chunk.header.commit));
    if (is_growing()) {
      chunk.decoder = std::make_unique<ChunkDecoder>(opened.decoder);
      chunk.folded_entries = opened.skip;
      chunk.copy.reset();
    }
    return true;
  };
  merge_chunks(
      chunks, open, [&](Chunk&, const Entry& entry, uint64_t) { visit(entry); }, close);
}

void LogReader::drop_finished(std::vector<Chunk>& chunks) const {
  if (!is_growing()) return;
  std::erase_if(chunks, [](const Chunk& chunk) {
    return chunk.is_damaged || (chunk.is_final && chunk.unread_bytes() == 0);
  });
}

// One at a time, since their order is not that of any time.
void LogReader::read_definitions(const Visit& visit) {
  for (Chunk& chunk : definitions_) walk({&chunk, 1}, visit, {});
  drop_finished(definitions_);
}

void LogReader::read_events(const Visit& visit, const std::function<void(uint64_t)>& progress) {
  if (!std::exchange(has_shown_checkpoint_, is_growing())) checkpoint_.each_entry(visit);
  walk(events_, visit, progress);
  drop_finished(events_);
  if (is_growing()) copies_.reset();
}

}  // namespace clprof::log
