#include "log/read/log_tail.hpp"

#include <algorithm>
#include <utility>

#include "log/checksum.hpp"
#include "log/tail_file.hpp"
#include "support/error.hpp"

namespace clprof::log {
namespace {

// On a network file system a header can arrive before the bytes that it counts.
constexpr uint32_t kMostFailedChecks = 5;

}  // namespace

LogTail::LogTail(std::string path)
    : path_(std::move(path)), header_(LogReader(path_, LogReader::Extent::first_slot).header()) {
  if (header_.required_features & kReusesSlots) checkpoint_ = Checkpoint::read(open(), header_.file_id);
  damaged_chunks_ = checkpoint_.is_outdated();
  for (const auto& [writer, position] : checkpoint_.positions()) next_sequences_[writer] = position.sequence;
}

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
  header_.required_features = latest.required_features;
  find_new_chunks(file);
  reread_headers(file, false);
  if (header_.required_features & kReusesSlots) fetch_oldest(file);
  find_new_chunks(file);
  reread_headers(file, true);
}

void LogTail::take(PlacedChunk chunk) {
  const ChunkHeader& header = chunk.header;
  if (header.writer == kCheckpointWriter) return;
  next_sequences_[header.writer] = header.sequence + 1;
  chunk.header.commit = 0;
  const PositionRecord position = checkpoint_.position_of(header.writer);
  chunks_.push_back({chunk, header.sequence == position.sequence ? position.entries : 0});
}

// False if some writer has a chunk whose predecessor was not seen.
bool LogTail::take_successors(const File& file, bool skips_gaps) {
  std::vector<PlacedChunk> found = scan_slots(file);
  std::ranges::stable_sort(found, {}, [](const PlacedChunk& chunk) { return chunk.header.base_time; });
  bool has_gap = false;
  for (const PlacedChunk& chunk : found) {
    const uint64_t next = next_sequences_[chunk.header.writer];
    if (chunk.header.writer == kCheckpointWriter || chunk.header.sequence < next) continue;
    has_gap |= chunk.header.sequence != next;
    damaged_chunks_ += skips_gaps && chunk.header.sequence != next;
    if (skips_gaps || chunk.header.sequence == next) take(chunk);
  }
  return !has_gap;
}

// A scan may miss a chunk and see its successor. A gap that the checkpoint does not explain, and that stays,
// is damage.
void LogTail::find_new_chunks_in_ring(const File& file) {
  if (take_successors(file, false) || take_successors(file, false)) return;
  const Checkpoint latest = Checkpoint::read(file, header_.file_id);
  for (const auto& [writer, position] : latest.positions())
    was_overtaken_ |= position.sequence > next_sequences_[writer];
  if (!was_overtaken_ && status(Status::ended)) take_successors(file, true);
}

// Reading them takes far longer than copying them, and they are the next to be overwritten.
void LogTail::fetch_oldest(const File& file) {
  constexpr size_t kMostFetched = 64 << 20;
  size_t fetched = 0;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end() && fetched < kMostFetched; ++chunk) {
    if (chunk->header.writer == kDefinitionWriter) continue;
    const bool is_fetched =
        chunk->read_bytes + chunk->fetched.size() == committed_bytes(chunk->header.commit);
    auto bytes = is_fetched ? std::move(chunk->fetched) : new_bytes(file, *chunk);
    was_overtaken_ |= !bytes && is_overwritten(file, *chunk);
    chunk->fetched = std::move(bytes).value_or("");
    fetched += chunk->fetched.size();
  }
}

void LogTail::read_events(const Visit& visit) {
  if (!std::exchange(has_shown_checkpoint_, true)) checkpoint_.each_entry(visit);
  read(false, visit);
}

void LogTail::find_new_chunks(const File& file) {
  if (header_.required_features & kReusesSlots) return find_new_chunks_in_ring(file);
  for (ChunkHeader header; file.read_at(&header, sizeof header, chunk_offset(next_slot_)) == sizeof header;
       ++next_slot_) {
    if (is_valid(header, next_slot_)) {
      take({next_slot_, header});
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
    if ((chunk.header.writer == kDefinitionWriter) != of_definitions ||
        (chunk.is_final && !chunk.fetched.empty()))
      continue;
    chunk.is_final = last_slots[chunk.header.writer] != chunk.slot;
    ChunkHeader header;
    if (file.read_at(&header, sizeof header, chunk_offset(chunk.slot)) != sizeof header ||
        !is_valid(header, chunk.slot))
      continue;
    if (chunk.is_same_as(header)) {
      chunk.header.commit = header.commit;
    } else {
      was_overtaken_ |= (header_.required_features & kReusesSlots) != 0;
    }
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
      was_overtaken_ |= !is_whole && is_overwritten(*file, *chunk);
      const bool is_damaged = !is_whole && !was_overtaken_ &&
                              (++chunk->failed_checks > kMostFailedChecks || status(Status::ended));
      damaged_chunks_ += is_damaged;
      is_done = is_damaged || (is_whole && chunk->is_final);
    }
    chunk = is_done ? chunks_.erase(chunk) : std::next(chunk);
  }
}

std::optional<std::string> LogTail::new_bytes(const File& file, const Chunk& chunk) const {
  const uint32_t committed = committed_bytes(chunk.header.commit);
  std::string bytes(committed - std::min(chunk.read_bytes, committed), '\0');
  const uint64_t offset = chunk_offset(chunk.slot) + sizeof(ChunkHeader) + chunk.read_bytes;
  if (file.read_at(bytes.data(), bytes.size(), offset) < bytes.size()) return std::nullopt;
  const uint32_t before = chunk.read_bytes != 0 ? chunk.crc : chunk_crc_start(header_.file_id, chunk.header);
  if (~crc_extend(before, bytes.data(), bytes.size()) != committed_crc(chunk.header.commit))
    return std::nullopt;
  return bytes;
}

bool LogTail::read_chunk(const File& file, Chunk& chunk, const Visit& visit) const {
  const bool is_fetched = chunk.read_bytes + chunk.fetched.size() == committed_bytes(chunk.header.commit);
  const auto bytes = is_fetched ? std::exchange(chunk.fetched, {}) : new_bytes(file, chunk);
  chunk.fetched.clear();
  if (!bytes) return false;
  if (!chunk.decoder) chunk.decoder.emplace("", chunk.header.base_time);
  chunk.crc = ~committed_crc(chunk.header.commit);
  chunk.read_bytes = committed_bytes(chunk.header.commit);
  chunk.failed_checks = 0;

  chunk.decoder->go_on_with(*bytes);
  for (Entry entry; chunk.decoder->next(entry);)
    chunk.folded_entries != 0 ? void(--chunk.folded_entries) : visit(entry);
  if (chunk.decoder->failed()) chunk.failed_checks = kMostFailedChecks;
  return !chunk.decoder->failed();
}

}  // namespace clprof::log
