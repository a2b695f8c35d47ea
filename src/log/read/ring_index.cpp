// Which chunks count, in a log whose slots are used again.
#include <algorithm>
#include <utility>

#include "log/read/log_reader.hpp"

namespace clprof::log {

// A scan may miss a chunk and see its successor. The next one cannot, up to where the first got.
void LogReader::index_live_ring(const File& file) {
  std::map<uint32_t, uint64_t> last_sequences;
  for (const PlacedChunk& chunk : scan_slots(file))
    last_sequences[chunk.header.writer] = chunk.header.sequence;
  last_sequences.erase(kCheckpointWriter);
  last_sequences.erase(kDefinitionWriter);
  for (const PlacedChunk& chunk : scan_slots(file)) {
    const auto last = last_sequences.find(chunk.header.writer);
    if (last != last_sequences.end() && chunk.header.sequence <= last->second) events_.push_back({chunk});
  }
  copy_oldest(file);
  file_size_ = file.size();
}

// They are the next to be overwritten, and each pass needs them.
void LogReader::copy_oldest(const File& file) {
  constexpr uint64_t kMostOfOneLog = 256 << 20, kMostOfAll = uint64_t{2} << 30;
  static std::weak_ptr<File> shared;
  copies_ = shared.lock();
  if (!copies_) shared = copies_ = std::make_shared<File>(File::scratch());
  std::ranges::stable_sort(events_, {}, [](const Chunk& chunk) { return chunk.header.base_time; });
  uint64_t end = copies_->size();
  const uint64_t limit = std::min(end + kMostOfOneLog, kMostOfAll);
  for (Chunk& chunk : events_) {
    if (end >= limit) return;
    const auto payload = load_whole(file, header_.file_id, chunk);
    if (!payload) continue;  // the checkpoint that is read next has it, unless it is damaged
    copies_->write_at(payload->data(), payload->size(), end);
    chunk.copy = std::exchange(end, end + payload->size());
  }
}

void LogReader::leave_out_folded(const File& file) {
  checkpoint_ = Checkpoint::read(file, header_.file_id);
  damage_.chunks += checkpoint_.is_outdated();
  std::erase_if(events_, [&](Chunk& chunk) {
    const PositionRecord position = checkpoint_.position_of(chunk.header.writer);
    if (chunk.header.sequence == position.sequence) chunk.folded_entries = position.entries;
    return chunk.header.sequence < position.sequence;
  });
  std::ranges::sort(events_, {}, [](const Chunk& chunk) {
    return std::pair(chunk.header.base_time, chunk.header.sequence);
  });
  for (size_t i = 0; i < events_.size(); ++i) events_[i].order = i;

  // Last, so that they cover all else.
  definitions_.clear();
  for (const PlacedChunk& chunk : scan_slots(file)) {
    if (chunk.header.writer == kDefinitionWriter) definitions_.push_back({chunk});
  }
}

}  // namespace clprof::log
