#pragma once

#include "log/checksum.hpp"
#include "log/fields.hpp"
#include "log/log_file.hpp"

namespace clprof::log {

// Encodes records into a chain of chunks. One thread uses it at a time; each record is published on its
// own. Methods return false, having written nothing, once the log has no more room.
class ChunkWriter {
 public:
  ChunkWriter(LogFile& file, uint32_t id, uint64_t time) : file_(file), id_(id), latest_(time) {}
  ChunkWriter(const ChunkWriter&) = delete;
  ChunkWriter& operator=(const ChunkWriter&) = delete;

  // A call that has returned. `shape`, if given, replaces that of the site.
  bool call(uint64_t id, uint32_t site, const Shape* shape, uint64_t start, uint64_t end) {
    if (!reserve_for(shape)) return false;
    uint8_t* out = put_call(0, id, site, start);
    out = put_varint(out, end - start);
    advance_to(end);
    return commit(out);
  }

  // A call that is under way. `call_returned` follows.
  bool call_entered(uint64_t id, uint32_t site, const Shape* shape, uint64_t start) {
    if (!reserve_for(shape)) return false;
    uint8_t* out = put_call(head::kCallOpen, id, site, start);
    advance_to(start);
    return commit(out);
  }

  bool call_returned(uint64_t id, uint64_t end, int32_t error);

  // The device times of call `id`. With a `site`, the device's own account of what ran.
  bool completion(uint64_t id, const DeviceTimes& times, uint32_t site = 0, const Shape* shape = nullptr);

  // Readers merge chunks by time, so a completion must come at a later time than its call.
  bool time(uint64_t now);
  uint64_t latest_time() const { return latest_; }

  template <class Record>
  bool record(Record record) {
    const size_t size = fields_size(record);
    return reserve(size + 2 + kMaxVarint) && commit(put_tagged(record, size));
  }

  bool string(uint32_t id, std::string_view text);
  void set_thread(uint32_t thread);
  // Shortens the file if this writer has its last slot. Later records start another chunk.
  bool trim();

  uint32_t id() const { return id_; }

 private:
  bool reserve(size_t size) {
    return static_cast<size_t>(end_ - at_) >= size ||
           (next_chunk() && static_cast<size_t>(end_ - at_) >= size);
  }
  bool reserve_for(const Shape* shape) { return shape ? put_shape(*shape) : reserve(kMaxCompactRecord); }
  bool next_chunk();
  bool put_shape(Shape shape);

  template <class Record>
  uint8_t* put_tagged(Record& record, size_t size) {
    at_[0] = head::kTagged;
    return put_fields(put_varint(put_varint(at_ + 1, static_cast<uint64_t>(Record::kTag)), size), record);
  }

  uint8_t* put_call(uint8_t flags, uint64_t id, uint32_t site, uint64_t start) {
    uint8_t* const first = at_;
    uint8_t* out = first + 1;
    if (id != last_.call_id + 1) {
      flags |= head::kCallHasId;
      out = put_varint(out, zigzag(id, last_.call_id));
    }
    const uint64_t site_delta = zigzag(site, last_.call_site);
    if (site_delta >= head::kCallSiteMask) out = put_varint(out, site_delta);
    last_.call_id = id;
    last_.call_site = site;
    *first = head::kCall | flags | std::min<uint64_t>(site_delta, head::kCallSiteMask);
    return put_varint(out, zigzag(start, last_.time));
  }

  void advance_to(uint64_t time) {
    last_.time = time;
    latest_ = std::max(latest_, time);
  }

  bool commit(uint8_t* out) {
    crc_ = crc_extend(crc_, at_, out - at_);
    at_ = out;
    const auto used = static_cast<uint32_t>(out - reinterpret_cast<uint8_t*>(header_ + 1));
    std::atomic_ref(header_->commit).store(commit_word(used, ~crc_), std::memory_order_release);
    return true;
  }

  LogFile& file_;
  const uint32_t id_;
  uint32_t thread_ = 0;
  uint64_t sequence_ = 0;
  uint64_t latest_;
  Slot* slot_ = nullptr;
  ChunkHeader* header_ = nullptr;
  uint8_t* at_ = nullptr;
  uint8_t* end_ = nullptr;
  uint32_t crc_ = 0;
  DeltaState last_;
};

// Here, so that a caller with no site or shape pays for neither.
inline bool ChunkWriter::completion(uint64_t id, const DeviceTimes& times, uint32_t site,
                                    const Shape* shape) {
  if (!reserve_for(shape)) return false;
  uint8_t first = head::kCompletion;
  uint8_t* out = at_ + 1;
  if (id == last_.completion_id) {
    first |= head::kCompletionSameId;
  } else if (id != last_.completion_id + 1) {
    first |= head::kCompletionHasId;
    out = put_varint(out, zigzag(id, last_.completion_id));
  }
  last_.completion_id = id;
  if (site != 0) {
    first |= head::kCompletionHasSite;
    out = put_varint(out, zigzag(site, last_.completion_site));
    last_.completion_site = site;
  }
  // On a busy queue a command follows the previous one's end; on an idle one, its own earlier stage.
  const auto put_nearer = [&, last_end = last_.end](uint64_t time, uint64_t stage, uint8_t from_last_end) {
    const uint64_t after_stage = zigzag(time, stage);
    const uint64_t after_end = zigzag(time, last_end);
    if (after_end < after_stage) first |= from_last_end;
    out = put_varint(out, std::min(after_stage, after_end));
  };
  if ((times.queued | times.submit) != 0) {
    first |= head::kCompletionHasQueued;
    out = put_varint(out, zigzag(times.queued, last_.queued));
    last_.queued = times.queued;
    put_nearer(times.submit, times.queued, head::kSubmitFromLastEnd);
  }
  put_nearer(times.start, times.submit, head::kStartFromLastEnd);
  out = put_varint(out, times.end - times.start);
  last_.end = times.end;
  *at_ = first;
  return commit(out);
}

}  // namespace clprof::log
