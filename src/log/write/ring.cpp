#include "log/write/ring.hpp"

#include <algorithm>
#include <utility>

#include "log/interpret/chunk_merge.hpp"

namespace clprof::log {
namespace {

// The chunks of one checkpoint, until their slots are known.
class DraftSlots final : public SlotSource {
 public:
  DraftSlots(uint64_t file_id, uint64_t generation) : file_id_(file_id), generation_(generation) {}

  Slot* next_slot(Slot*, uint32_t writer, uint64_t part, uint64_t base_time) override {
    auto* const memory =
        reinterpret_cast<uint8_t*>(memory_.emplace_back(kSlotSize / sizeof(uint64_t)).data());
    Slot& slot = slots.emplace_back(Slot{.memory = memory, .size = kSlotSize});
    ChunkHeader& header = *slot.header() = {
        .writer = writer, .sequence = generation_ << kPartBits | part, .base_time = base_time};
    header.commit = commit_word(0, ~chunk_crc_start(file_id_, header));
    return &slot;
  }

  std::deque<Slot> slots;

 private:
  uint64_t file_id_, generation_;
  std::deque<std::vector<uint64_t>> memory_;
};

}  // namespace

struct Ring::Chunk {
  uint32_t slot = 0;
  ChunkHeader header;
  uint64_t entries = 0;  // that are folded
  bool is_folded = false;
};

// Enough to be worth a checkpoint, and little enough that not much piles up meanwhile.
uint64_t Ring::batch() const {
  constexpr uint64_t kUsual = 16;
  return std::max(
      {uint64_t{1}, std::min(capacity_ / 16, kUsual), std::min(capacity_ / 16, 4 * checkpoint_.size())});
}

// Two checkpoints exist for a moment. Each may have grown by what was folded, and to have totals of every
// site.
uint64_t Ring::spare() const {
  const uint64_t expected = std::max(checkpoint_.size(), definition_chunks_ - 1);
  return 2 * expected - checkpoint_.size() + batch() + batch() / 2 + 1;
}

void Ring::note_chunk(uint64_t slot, const ChunkHeader& header) {
  chains_[header.writer].slots.push_back(slot);
  definition_chunks_ += header.writer == kDefinitionWriter;
}

int Ring::take_slot(uint64_t& slot) {
  slot = slots_in_file_;
  if (slots_in_file_ < capacity_ || (capacity_ == 0 && free_.empty())) return grow_();
  if (free_.empty()) return kFull;
  slot = free_.front();
  free_.pop_front();
  return 0;
}

// Shows `take` the entries that are not folded yet, and stops once `wanted` chunks that are full have none
// left.
int Ring::walk(std::span<Chunk> chunks, uint64_t until, size_t wanted, auto&& take) {
  int error = 0;
  const auto open = [&](const Chunk& chunk) {
    OpenChunk opened{.decoder = {{}, chunk.header.base_time}, .skip = chunk.entries};
    const Chain& chain = chains_.at(chunk.header.writer);
    const uint32_t size = std::min(committed_bytes(chunk.header.commit), kSlotSize);
    if (chunk.slot == chain.slots.front() && size == chain.bytes) return opened;
    opened.bytes.resize(size);
    if (file_.read(opened.bytes.data(), size, chunk_offset(chunk.slot) + sizeof chunk.header) != size ||
        !match_commit(chunk_crc_start(file_id_, chunk.header), opened.bytes, chunk.header.commit)) {
      error = EIO;
      opened.bytes.clear();
    }
    return opened;
  };
  const auto visit = [&](Chunk& chunk, const Entry& entry, uint64_t time) {
    take(entry, time);
    ++chunk.entries;
  };
  const auto close = [&](Chunk& chunk, const OpenChunk&) {
    chunk.is_folded = error == 0;
    wanted -= chunk.slot != chains_.at(chunk.header.writer).slots.back();
    return error == 0 && wanted != 0;
  };
  merge_chunks(chunks, open, visit, close, until);

  for (const Chunk& chunk : chunks) {
    Chain& chain = chains_.at(chunk.header.writer);
    if (chunk.slot != chain.slots.front()) continue;
    chain.entries = chunk.entries;
    if (chunk.is_folded) chain.bytes = committed_bytes(chunk.header.commit);
    if (!chunk.is_folded || chain.slots.size() == 1) continue;
    if (chunk.header.writer != kDefinitionWriter) folded_.push_back(chunk.slot);
    chain.slots.pop_front();
    ++chain.sequence;
    chain.entries = chain.bytes = 0;
  }
  return error;
}

// Adds up to `most` of a writer's next chunks.
int Ring::list_next(uint32_t writer, size_t most, std::vector<Chunk>& chunks) {
  const Chain& chain = chains_[writer];
  for (size_t i = 0; i < std::min(chain.slots.size(), most); ++i) {
    Chunk& chunk = chunks.emplace_back(Chunk{.slot = chain.slots[i], .entries = i == 0 ? chain.entries : 0});
    if (file_.read(&chunk.header, sizeof chunk.header, chunk_offset(chunk.slot)) != sizeof chunk.header ||
        chunk.header.writer != writer)
      return EIO;
  }
  return 0;
}

int Ring::read_definitions() {
  std::vector<Chunk> chunks;
  if (const int error = list_next(kDefinitionWriter, SIZE_MAX, chunks)) return error;
  return walk(chunks, UINT64_MAX, SIZE_MAX, [this](const Entry& entry, uint64_t) { fold_.define(entry); });
}

int Ring::fold_oldest(uint64_t until) {
  std::vector<Chunk> chunks;
  size_t full = 0;
  for (const auto& [writer, chain] : chains_) {
    if (writer == kDefinitionWriter) continue;
    full += chain.slots.size() - 1;
    if (const int error = list_next(writer, batch(), chunks)) return error;
  }
  const size_t wanted = std::min<size_t>(batch(), full);
  if (folded_.size() >= wanted) return 0;
  sort_for_merge(chunks);
  return walk(chunks, until, wanted - folded_.size(),
              [this](const Entry& entry, uint64_t time) { fold_.add(entry, time); });
}

int Ring::write_checkpoint() {
  constexpr uint64_t kCallsInSlot = 6000;
  DraftSlots draft(file_id_, generation_ + 1);
  ChunkWriter out(draft, kCheckpointWriter, 0);
  for (const auto& [writer, chain] : chains_) {
    if (writer != kDefinitionWriter) out.record(PositionRecord{writer, chain.sequence, chain.entries});
  }
  fold_.write(out, capacity_ * kCallsInSlot / 8);
  out.record(fold_.end_record());
  if (draft.slots.size() > available()) return kFull;

  std::vector<uint32_t> slots;
  for (const Slot& part : draft.slots) {
    uint64_t slot = 0;
    int error = take_slot(slot);
    if (error == 0) slots.push_back(slot);
    // Empty at first, so that the header never counts bytes that are not there yet.
    const ChunkHeader& header = *part.header();
    ChunkHeader empty = header;
    empty.commit = commit_word(0, ~chunk_crc_start(file_id_, header));
    const uint64_t offset = chunk_offset(slot);
    if (error == 0) error = file_.write(&empty, sizeof empty, offset);
    if (error == 0)
      error = file_.write(part.payload(), committed_bytes(header.commit), offset + sizeof header);
    if (error == 0) error = file_.write(&header, sizeof header, offset);
    if (error == 0) continue;
    // A full disk may have room for another try, which writes the same parts to the same slots.
    free_.insert(free_.begin(), slots.begin(), slots.end());
    return error;
  }
  ++generation_;
  for (const uint32_t slot : std::exchange(checkpoint_, std::move(slots))) free_.push_back(slot);
  return 0;
}

int Ring::make_room(uint64_t until) {
  int error = read_definitions();
  if (error == 0) error = fold_oldest(until);
  if (error != 0 || folded_.empty()) return error;
  error = write_checkpoint();
  if (error != 0) return error;
  for (const uint32_t slot : std::exchange(folded_, {})) free_.push_back(slot);
  return 0;
}

}  // namespace clprof::log
