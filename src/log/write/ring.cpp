#include "log/write/ring.hpp"

#include <algorithm>
#include <utility>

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

struct Ring::Reading {
  Chain* chain = nullptr;
  std::string payload;
  uint32_t bytes = 0;
  ChunkDecoder decoder{{}, 0};
  Entry next;
  bool has_next = false;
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
  const uint64_t expected = std::max(checkpoint_.size(), definitions_.size() - 1);
  return 2 * expected - checkpoint_.size() + batch() + batch() / 2 + 1;
}

void Ring::note_chunk(uint64_t slot, const ChunkHeader& header) {
  header.writer == kDefinitionWriter ? definitions_.push_back(slot)
                                     : chains_[header.writer].slots.push_back(slot);
}

int Ring::take_slot(uint64_t& slot) {
  slot = slots_in_file_;
  if (slots_in_file_ < capacity_ || (capacity_ == 0 && free_.empty())) return grow_();
  if (free_.empty()) return kFull;
  slot = free_.front();
  free_.pop_front();
  return 0;
}

// A chunk that has no more than `known_bytes` is left empty.
int Ring::load(uint32_t slot, uint32_t known_bytes, Reading& reading) {
  ChunkHeader header;
  if (file_.read(&header, sizeof header, chunk_offset(slot)) != sizeof header) return EIO;
  reading.bytes = std::min(committed_bytes(header.commit), kSlotSize);
  std::string& payload = reading.payload;
  payload.resize(reading.bytes > known_bytes ? reading.bytes : 0);
  if (!payload.empty() &&
      (file_.read(payload.data(), payload.size(), chunk_offset(slot) + sizeof header) != payload.size() ||
       ~crc_extend(chunk_crc_start(file_id_, header), payload.data(), payload.size()) !=
           committed_crc(header.commit)))
    return EIO;
  reading.decoder = {payload, header.base_time};
  return 0;
}

int Ring::read_definitions() {
  for (Reading reading;; ++definition_chunks_read_, definitions_read_ = 0) {
    if (const int error = load(definitions_[definition_chunks_read_], 0, reading)) return error;
    uint64_t count = 0;
    while (reading.decoder.next(reading.next)) {
      if (++count > definitions_read_) fold_.define(reading.next);
    }
    definitions_read_ = count;
    if (definition_chunks_read_ + 1 == definitions_.size()) return 0;
  }
}

// Goes on to a chunk that has an entry to fold, if there is one.
int Ring::advance(Reading& reading) {
  for (Chain& chain = *reading.chain;;) {
    if (const int error = load(chain.slots.front(), chain.bytes, reading)) return error;
    for (uint64_t skipped = 0;
         (reading.has_next = reading.decoder.next(reading.next)) && skipped < chain.entries;)
      ++skipped;
    if (reading.has_next) return 0;
    chain.bytes = reading.bytes;
    if (chain.slots.size() == 1) return 0;
    folded_.push_back(chain.slots.front());
    chain.slots.pop_front();
    ++chain.sequence;
    chain.entries = chain.bytes = 0;
  }
}

int Ring::fold_oldest(uint64_t until) {
  std::deque<Reading> readings;
  std::vector<Reading*> heap;
  const auto is_later = [](const Reading* a, const Reading* b) {
    return a->decoder.time() > b->decoder.time();
  };
  size_t closed = 0;
  for (auto& [writer, chain] : chains_) {
    closed += chain.slots.size() - 1;
    Reading& reading = readings.emplace_back();
    reading.chain = &chain;
    if (const int error = advance(reading)) return error;
    if (reading.has_next) heap.push_back(&reading);
  }
  std::ranges::make_heap(heap, is_later);
  for (const size_t wanted = std::min<size_t>(batch(), closed);
       !heap.empty() && folded_.size() < wanted && heap.front()->decoder.time() <= until;) {
    std::ranges::pop_heap(heap, is_later);
    Reading& reading = *heap.back();
    const uint64_t limit = heap.size() > 1 ? std::min(heap.front()->decoder.time(), until) : until;
    do {
      fold_.add(reading.next, reading.decoder.time());
      ++reading.chain->entries;
    } while ((reading.has_next = reading.decoder.next(reading.next)) && reading.decoder.time() <= limit);
    if (!reading.has_next) {
      reading.chain->bytes = reading.bytes;
      if (const int error = advance(reading)) return error;
    }
    reading.has_next ? void(std::ranges::push_heap(heap, is_later)) : heap.pop_back();
  }
  return 0;
}

int Ring::write_checkpoint() {
  constexpr uint64_t kCallsInSlot = 6000;
  DraftSlots draft(file_id_, generation_ + 1);
  ChunkWriter out(draft, kCheckpointWriter, 0);
  for (const auto& [writer, chain] : chains_)
    out.record(PositionRecord{writer, chain.sequence, chain.entries});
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
