#pragma once

#include <memory>
#include <optional>
#include <string>

#include "log/fields.hpp"
#include "log/packed.hpp"

namespace clprof::log {

// One decoded record. Which members are set depends on its type.
struct Entry {
  enum class Type : uint8_t { call, call_entered, call_returned, completion, tagged };
  Type type = Type::tagged;
  Tag tag{};  // zero if this version cannot know it
  uint32_t thread = 0;
  uint64_t id = 0;  // of a call; or the handle in an allocation or a release
  uint32_t site = 0;
  int32_t error = 0;
  uint64_t start = 0;  // host times; a tagged record starts at its chunk's latest
  uint64_t end = 0;
  uint64_t bytes = 0;  // of an allocation
  DeviceTimes times;
  // A tagged record's fields, or those of the shape that a call or completion has in place of its site's.
  std::string_view body;

  template <class Record>
  std::optional<Record> as() const {
    if (type != Type::tagged || tag != Record::kTag) return std::nullopt;
    return read_fields<Record>(body);
  }
  // Not of a tagged record.
  Shape shape_or(const Shape& usual) const { return body.data() ? read_fields<Shape>(body) : usual; }
  // Null if it has its site's.
  std::unique_ptr<Shape> own_shape() const { return body.data() ? copy_of_shape() : nullptr; }

 private:
  [[gnu::noinline]] std::unique_ptr<Shape> copy_of_shape() const {
    return std::make_unique<Shape>(read_fields<Shape>(body));
  }
};

// An entry that outlives its chunk.
class KeptEntry {
 public:
  explicit KeptEntry(const Entry& entry) : entry_(entry), body_(entry.body) {
    if (entry.body.data()) entry_.body = body_;
  }
  KeptEntry(const KeptEntry&) = delete;
  KeptEntry& operator=(const KeptEntry&) = delete;

  const Entry& get() const { return entry_; }

 private:
  Entry entry_;
  std::string body_;
};

// Decodes one chunk's payload, whatever bytes it holds. Thread, shape and time records are applied here.
class ChunkDecoder {
 public:
  ChunkDecoder(std::string_view payload, uint64_t base_time)
      : in_(payload), last_{.time = base_time}, latest_(base_time) {}

  // False at the end, or at a record that is cut short or unknown.
  bool next(Entry& entry);
  // For a chunk that has grown: the bytes after those that were decoded.
  void go_on_with(std::string_view more) { in_ = ByteReader(more); }
  // The latest host time seen, which orders the last entry among those of other chunks.
  uint64_t time() const { return latest_; }
  bool failed() const { return in_.failed(); }

 private:
  void read_call(uint8_t first, Entry& entry);
  void read_return(uint8_t first, Entry& entry);
  void read_completion(uint8_t first, Entry& entry);
  void unpack_call(const TightCall::Fields& fields, Entry& entry);
  void unpack_completion(const TightCompletion::Fields& fields, Entry& entry);
  // False if the record was applied, and is no entry.
  bool read_tagged(Entry& entry);
  void advance_to(uint64_t time);

  ByteReader in_;
  DeltaState last_;
  uint64_t latest_;
  uint32_t thread_ = 0;
};

// These are here so that they join the loop of whoever reads.
inline bool ChunkDecoder::next(Entry& entry) {
  entry.body = {};
  while (!in_.empty()) {
    const uint8_t first = in_.byte();
    if (first & head::kCall) {
      read_call(first, entry);
    } else if (first & head::kCompletion) {
      read_completion(first, entry);
    } else if (TightCompletion::begins_with(first)) {
      unpack_completion(TightCompletion::read(first, in_), entry);
    } else if (WideCompletion::begins_with(first)) {
      unpack_completion(WideCompletion::read(first, in_), entry);
    } else if (TightCall::begins_with(first)) {
      unpack_call(TightCall::read(first, in_), entry);
    } else if (WideCall::begins_with(first)) {
      unpack_call(WideCall::read(first, in_), entry);
    } else if ((first & ~(head::kReturnHasId | head::kReturnHasError)) == head::kReturn) {
      read_return(first, entry);
    } else if (first == head::kTime) {
      advance_to(in_.delta(last_.time));
      continue;
    } else if (first == head::kTagged) {
      if (!read_tagged(entry)) continue;
    } else {
      in_.fail();
    }
    entry.thread = thread_;
    return !in_.failed();
  }
  return false;
}

inline void ChunkDecoder::advance_to(uint64_t time) {
  last_.time = time;
  if (!in_.failed()) latest_ = std::max(latest_, time);
}

inline void ChunkDecoder::read_call(uint8_t first, Entry& entry) {
  entry.id = last_.call_id = first & head::kCallHasId ? in_.delta(last_.call_id) : last_.call_id + 1;
  const uint8_t site_bits = first & head::kCallSiteMask;
  last_.call_site = unzigzag(site_bits == head::kCallSiteMask ? in_.varint() : site_bits, last_.call_site);
  entry.site = static_cast<uint32_t>(last_.call_site);
  entry.start = in_.delta(last_.time);
  const bool open = first & head::kCallOpen;
  entry.type = open ? Entry::Type::call_entered : Entry::Type::call;
  entry.end = open ? entry.start : entry.start + in_.varint();
  advance_to(entry.end);
}

inline void ChunkDecoder::read_return(uint8_t first, Entry& entry) {
  entry.type = Entry::Type::call_returned;
  entry.id = first & head::kReturnHasId ? in_.delta(last_.call_id) : last_.call_id;
  entry.end = in_.delta(last_.time);
  entry.error = first & head::kReturnHasError ? static_cast<int32_t>(in_.delta(0)) : 0;
  advance_to(entry.end);
}

inline void ChunkDecoder::read_completion(uint8_t first, Entry& entry) {
  entry.type = Entry::Type::completion;
  if (first & head::kCompletionHasId) {
    last_.completion_id = in_.delta(last_.completion_id);
  } else if (!(first & head::kCompletionSameId)) {
    ++last_.completion_id;
  }
  entry.id = last_.completion_id;
  entry.site = 0;
  if (first & head::kCompletionHasSite) {
    last_.completion_site = in_.delta(last_.completion_site);
    entry.site = static_cast<uint32_t>(last_.completion_site);
  }
  DeviceTimes& times = entry.times;
  times.queued = times.submit = 0;
  if (first & head::kCompletionHasQueued) {
    times.queued = last_.queued = in_.delta(last_.queued);
    times.submit = in_.delta(first & head::kSubmitFromLastEnd ? last_.end : times.queued);
  }
  times.start = in_.delta(first & head::kStartFromLastEnd ? last_.end : times.submit);
  times.end = last_.end = times.start + in_.varint();
}

inline void ChunkDecoder::unpack_call(const TightCall::Fields& fields, Entry& entry) {
  const auto [site_delta, gap, taken] = fields;
  entry.type = Entry::Type::call;
  entry.id = ++last_.call_id;
  entry.site = static_cast<uint32_t>(last_.call_site += site_delta);
  entry.start = last_.time + gap;
  advance_to(entry.end = entry.start + taken);
}

inline void ChunkDecoder::unpack_completion(const TightCompletion::Fields& fields, Entry& entry) {
  const auto [follows_end, to_queued, to_submit, to_start, to_end] = fields;
  entry.type = Entry::Type::completion;
  entry.id = ++last_.completion_id;
  entry.site = 0;
  DeviceTimes& times = entry.times;
  times.queued = last_.queued += to_queued;
  times.submit = (follows_end ? last_.end : times.queued) + to_submit;
  times.start = std::max(times.submit, last_.end) + to_start;
  times.end = last_.end = times.start + to_end;
}

}  // namespace clprof::log
