#include "log/write/chunk_writer.hpp"

#include <utility>

namespace clprof::log {
namespace {

uint8_t* put_completion(uint8_t* const at, DeltaState& last, uint64_t id, const DeviceTimes times,
                        uint32_t site) {
  const bool has_queued = (times.queued | times.submit) != 0;
  unsigned first = head::kCompletion | head::kCompletionHasQueued;
  uint8_t* out = at + 1;
  if (id != last.completion_id + 1) [[unlikely]] {
    first |= id == last.completion_id ? head::kCompletionSameId : head::kCompletionHasId;
    if (id != last.completion_id) out = put_varint(out, zigzag(id, last.completion_id));
  }
  last.completion_id = id;
  if (site != 0) {
    first |= head::kCompletionHasSite;
    out = put_varint(out, zigzag(site, last.completion_site));
    last.completion_site = site;
  }
  // On a busy queue a command follows the previous one's end; on an idle one, its own earlier stage.
  const auto put_nearer = [&](uint64_t time, uint64_t stage, uint8_t from_last_end) {
    const bool is_nearer_end = !is_shortly_after(time, stage) && zigzag(time, last.end) < zigzag(time, stage);
    if (is_nearer_end) [[unlikely]] {
      first |= from_last_end;
      out = put_delta(out, time, last.end);
    } else {
      out = put_delta(out, time, stage);
    }
  };
  if (has_queued) [[likely]] {
    out = put_delta(out, times.queued, last.queued);
    last.queued = times.queued;
    put_nearer(times.submit, times.queued, head::kSubmitFromLastEnd);
  } else {
    first &= ~head::kCompletionHasQueued;
  }
  put_nearer(times.start, times.submit, head::kStartFromLastEnd);
  last.end = times.end;
  *at = first;
  return put_varint(out, times.end - times.start);
}

// Returns the end of those that it could pack, from the first on.
const Completion* pack(uint8_t*& at, DeltaState& last, const Completion* next, const Completion* stop) {
  // Copies, which the stores of bytes cannot alias.
  uint8_t* out = at;
  uint64_t id = last.completion_id, queued = last.queued, end = last.end;
  for (; next != stop && next->id == id + 1; ++next, ++id) {
    const DeviceTimes times = next->times;
    const uint64_t follows_end = times.submit >= end && end > times.queued;
    const uint64_t to_queued = times.queued - queued,
                   to_submit = times.submit - (follows_end ? end : times.queued),
                   to_start = times.start - std::max(times.submit, end), to_end = times.end - times.start;
    if (TightCompletion::holds(follows_end, to_queued, to_submit, to_start, to_end)) {
      out = TightCompletion::put(out, follows_end, to_queued, to_submit, to_start, to_end);
    } else if (WideCompletion::holds(follows_end, to_queued, to_submit, to_start, to_end)) {
      out = WideCompletion::put(out, follows_end, to_queued, to_submit, to_start, to_end);
    } else {
      break;
    }
    queued = times.queued;
    end = times.end;
  }
  at = out;
  last.completion_id = id;
  last.queued = queued;
  last.end = end;
  return next;
}

}  // namespace

ChunkWriter::ChunkWriter(SharedChunks& shared, uint64_t time)
    : file_(shared.writer.file_), shared_(&shared), id_(shared.writer.id_), latest_(time) {}

// Between its records, a writer that shares has no room, so it always comes here.
bool ChunkWriter::make_room(size_t size) {
  if (shared_ && !has_borrowed_) borrow(size);
  if (has_room(size) || (next_chunk() && has_room(size))) return true;
  if (shared_) give_back();
  return false;
}

void ChunkWriter::take_chunk_of(ChunkWriter& other) {
  sequence_ = other.sequence_;
  latest_ = std::max(latest_, other.latest_);
  slot_ = std::exchange(other.slot_, nullptr);
  header_ = other.header_;
  at_ = std::exchange(other.at_, nullptr);
  end_ = std::exchange(other.end_, nullptr);
  crc_ = other.crc_;
  last_ = other.last_;
}

void ChunkWriter::borrow(size_t size) {
  shared_->mutex.lock();
  has_borrowed_ = true;
  ChunkWriter& lender = shared_->writer;
  take_chunk_of(lender);
  if (!has_room(size + 2 * kMaxCompactRecord)) return void(end_ = at_);
  if (lender.thread_ != thread_) put_thread();
  if (lender.latest_ == latest_) return;
  *at_ = head::kTime;
  extend(put_delta(at_ + 1, latest_, last_.time));
  last_.time = latest_;
}

void ChunkWriter::give_back() {
  shared_->writer.take_chunk_of(*this);
  shared_->writer.thread_ = thread_;
  has_borrowed_ = false;
  shared_->mutex.unlock();
}

void ChunkWriter::put_thread() {
  ThreadRecord record{thread_};
  extend(put_tagged(record, fields_size(record)));
}

bool ChunkWriter::next_chunk() {
  at_ = end_ = nullptr;
  slot_ = file_.next_slot(slot_, id_, sequence_++, latest_);
  if (!slot_) return false;
  header_ = slot_->header();
  at_ = slot_->payload();
  end_ = slot_->memory + slot_->size;
  crc_ = ~committed_crc(header_->commit);
  last_ = {.time = latest_};
  if (thread_ != 0) put_thread();
  return true;
}

// Room for the record that uses the shape is reserved too: they must share a chunk.
bool ChunkWriter::put_shape(Shape shape) {
  const size_t size = fields_size(shape);
  if (!reserve(size + 2 + kMaxVarint + kMaxCompactRecord)) return false;
  extend(put_tagged(shape, size));
  return true;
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

bool ChunkWriter::completion(uint64_t id, const DeviceTimes& times, uint32_t site, const Shape* shape) {
  return reserve_for(shape) && commit(put_completion(at_, last_, id, times, site));
}

bool ChunkWriter::completions(std::span<const Completion> all) {
  while (!all.empty()) {
    if (!reserve(kMaxCompactRecord)) return false;
    const size_t fitting = std::min<size_t>(all.size(), (end_ - at_) / kMaxCompactRecord);
    const Completion* const stop = all.data() + fitting;
    uint8_t* out = at_;
    for (const Completion* next = all.data(); next != stop && (next = pack(out, last_, next, stop)) != stop;
         ++next)
      out = put_completion(out, last_, next->id, next->times, 0);
    commit(out);
    all = all.subspan(fitting);
  }
  return true;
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

}  // namespace clprof::log
