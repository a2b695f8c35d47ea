#include "log/read/checkpoint.hpp"

#include <algorithm>

namespace clprof::log {
namespace {

uint64_t generation_of(const PlacedChunk& chunk) { return chunk.header.sequence >> kPartBits; }

uint64_t announced_generation(const File& file) {
  FileHeader header;
  file.read_at(&header, sizeof header, 0);
  const uint64_t word = header.status[static_cast<size_t>(Status::checkpoints)];
  return word == status_word(word) ? status_value(word) : 0;
}

}  // namespace

bool Checkpoint::load(const File& file, uint64_t file_id, std::span<const PlacedChunk> parts) {
  generation_ = generation_of(parts.front());
  for (const PlacedChunk& part : parts) {
    auto payload = load_whole(file, file_id, part);
    if (!payload || part.header.sequence != (generation_ << kPartBits | parts_.size())) return false;
    parts_.emplace_back(std::move(*payload), part.header.base_time);
  }
  bool is_whole = false;
  each_entry([&](const Entry& entry) {
    if (const auto position = entry.as<PositionRecord>()) positions_[position->writer] = *position;
    if ((is_whole = entry.type == Entry::Type::tagged && entry.tag == Tag::checkpoint))
      record_ = *entry.as<CheckpointRecord>();
  });
  return is_whole;
}

// One that is overwritten while it is read has a successor, so it is worth another try.
Checkpoint Checkpoint::read(const File& file, uint64_t file_id) {
  constexpr int kTries = 20;
  for (int tries = 1;; ++tries) {
    const uint64_t announced = announced_generation(file);
    std::vector<PlacedChunk> chunks = scan_slots(file);
    std::erase_if(chunks, [](const PlacedChunk& chunk) { return chunk.header.writer != kCheckpointWriter; });
    Checkpoint found;
    for (auto end = chunks.end(); end != chunks.begin();) {
      const auto first =
          std::ranges::lower_bound(chunks.begin(), end, generation_of(end[-1]), {}, generation_of);
      if (found.load(file, file_id, {first, end})) break;
      found = {};
      end = first;
    }
    found.is_outdated_ = found.generation_ < announced;
    if (!found.is_outdated_ || tries == kTries) return found;
  }
}

PositionRecord Checkpoint::position_of(uint32_t writer) const {
  const auto found = positions_.find(writer);
  return found != positions_.end() ? found->second : PositionRecord{writer};
}

void Checkpoint::each_entry(const std::function<void(const Entry&)>& visit) const {
  for (const auto& [payload, base_time] : parts_) {
    ChunkDecoder decoder(payload, base_time);
    for (Entry entry; decoder.next(entry);) visit(entry);
  }
}

}  // namespace clprof::log
