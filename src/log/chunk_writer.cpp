#include "log/chunk_writer.hpp"

namespace clprof::log {

bool ChunkWriter::next_chunk() {
  at_ = end_ = nullptr;
  slot_ = file_.next_slot(slot_, id_, sequence_++, latest_);
  if (!slot_) return false;
  header_ = slot_->header();
  at_ = slot_->payload();
  end_ = slot_->memory + slot_->size;
  crc_ = ~committed_crc(header_->commit);
  last_ = {.time = latest_};
  return thread_ == 0 || record(ThreadRecord{thread_});
}

// Room for the record that uses the shape is reserved too: they must share a chunk.
bool ChunkWriter::put_shape(Shape shape) {
  const size_t size = fields_size(shape);
  return reserve(size + 2 + kMaxVarint + kMaxCompactRecord) && commit(put_tagged(shape, size));
}

bool ChunkWriter::call_returned(uint64_t id, uint64_t end, int32_t error) {
  if (!reserve(kMaxCompactRecord)) return false;
  uint8_t first = head::kReturn;
  uint8_t* out = at_ + 1;
  if (id != last_.call_id) {
    first |= head::kReturnHasId;
    out = put_varint(out, zigzag(id, last_.call_id));
  }
  out = put_varint(out, zigzag(end, last_.time));
  if (error != 0) {
    first |= head::kReturnHasError;
    out = put_varint(out, zigzag(static_cast<uint64_t>(error), 0));
  }
  *at_ = first;
  advance_to(end);
  return commit(out);
}

bool ChunkWriter::time(uint64_t now) {
  if (!reserve(kMaxCompactRecord)) return false;
  *at_ = head::kTime;
  uint8_t* out = put_varint(at_ + 1, zigzag(now, last_.time));
  advance_to(now);
  return commit(out);
}

bool ChunkWriter::string(uint32_t id, std::string_view text) {
  text = text.substr(0, kMaxString);
  uint32_t offset = 0;
  do {
    if (!record(StringRecord{id, offset, text.substr(offset, kMaxStringPiece)})) return false;
    offset += kMaxStringPiece;
  } while (offset < text.size());
  return true;
}

void ChunkWriter::set_thread(uint32_t thread) {
  thread_ = thread;
  if (slot_) record(ThreadRecord{thread});
}

bool ChunkWriter::trim() {
  if (!slot_ || !file_.trim(slot_)) return false;
  slot_ = nullptr;
  at_ = end_ = nullptr;
  return true;
}

}  // namespace clprof::log
