#pragma once

#include <atomic>
#include <mutex>
#include <span>

#include "log/checksum.hpp"
#include "log/fields.hpp"
#include "log/packed.hpp"
#include "log/write/slot.hpp"

namespace clprof::log {

struct Completion {
  uint64_t id;
  DeviceTimes times;
};

struct SharedChunks;

// Encodes records into a chain of chunks. One thread uses it at a time; each method publishes what it
// wrote. Methods return false once the log has no more room.
class ChunkWriter {
 public:
  ChunkWriter(SlotSource& file, uint32_t id, uint64_t time) : file_(file), id_(id), latest_(time) {}
  // One that has no chunks of its own, and takes a lock for each record.
  ChunkWriter(SharedChunks& shared, uint64_t time);
  ChunkWriter(const ChunkWriter&) = delete;
  ChunkWriter& operator=(const ChunkWriter&) = delete;

  // A call that has returned. `shape`, if given, replaces that of the site.
  [[gnu::always_inline]] bool call(uint64_t id, uint32_t site, const Shape* shape, uint64_t start,
                                   uint64_t end) {
    if (!reserve_for(shape)) return false;
    const uint64_t site_delta = site - last_.call_site, gap = start - last_.time, taken = end - start;
    if (id == last_.call_id + 1) [[likely]] {
      if (TightCall::holds(site_delta, gap, taken))
        return packed_call<TightCall>(site_delta, gap, taken, end);
      if (WideCall::holds(site_delta, gap, taken)) return packed_call<WideCall>(site_delta, gap, taken, end);
    }
    uint8_t* const out = put_varint(put_call(0, id, site, start), taken);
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
  bool completions(std::span<const Completion> all);

  // A handle tells one allocation from the others that are alive. The driver may give it out again at once,
  // so an allocation is logged after it is made, and a release before.
  bool allocation(uint64_t now, uint32_t site, uint64_t handle, uint64_t bytes) {
    return reserve(kMaxCompactRecord) && put_allocation(head::kTime, now, site, handle, bytes);
  }
  [[gnu::always_inline]] bool returned_allocation(uint64_t call, uint64_t now, uint32_t site, uint64_t handle,
                                                  uint64_t bytes) {
    if (!reserve(kMaxCompactRecord)) return false;  // first, as a new chunk has no latest call
    if (call == last_.call_id) [[likely]] {
      return put_allocation(head::kReturn, now, site, handle, bytes);
    }
    return call_returned(call, now, 0) && allocation(now, site, handle, bytes);
  }
  [[gnu::always_inline]] bool release(uint64_t now, uint64_t handle, bool is_tensor) {
    return reserve(kMaxCompactRecord) &&
           put_memory(head::kTime, is_tensor ? Tag::tensor_release : Tag::release, now, handle,
                      [](uint8_t* out) { return out; });
  }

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

  uint32_t id() const { return id_; }

 private:
  bool has_room(size_t size) const { return static_cast<size_t>(end_ - at_) >= size; }
  bool reserve(size_t size) { return has_room(size) || make_room(size); }
  bool make_room(size_t size);
  void borrow(size_t size);
  void give_back();
  void take_chunk_of(ChunkWriter& other);
  void put_thread();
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
    if (id != last_.call_id + 1) [[unlikely]] {
      flags |= head::kCallHasId;
      out = put_varint(out, zigzag(id, last_.call_id));
    }
    const uint64_t site_delta = zigzag(site, last_.call_site);
    if (site_delta >= head::kCallSiteMask) out = put_varint(out, site_delta);
    last_.call_id = id;
    last_.call_site = site;
    *first = head::kCall | flags | std::min<uint64_t>(site_delta, head::kCallSiteMask);
    return put_delta(out, start, last_.time);
  }

  template <class Layout>
  [[gnu::always_inline]] bool packed_call(uint64_t site_delta, uint64_t gap, uint64_t taken, uint64_t end) {
    ++last_.call_id;
    last_.call_site += site_delta;
    advance_to(end);
    uint8_t* const at = at_;
    extend(at, Layout::put(at, site_delta, gap, taken));
    return publish(at + Layout::kSize);
  }

  // Room is made before. `timed` is the head of the record that gives it its time.
  [[gnu::always_inline]] bool put_memory(uint8_t timed, Tag tag, uint64_t now, uint64_t handle,
                                         auto&& put_rest) {
    uint8_t* const first = at_;
    uint8_t* const out = put_delta(first + 1, now, last_.time);
    *first = timed;
    advance_to(now);
    out[0] = head::kTagged;
    out[1] = static_cast<uint8_t>(tag);
    uint8_t* const end = put_rest(put_small_varint(out + 3, zigzag(handle, last_.handle)));
    out[2] = static_cast<uint8_t>(end - out - 3);
    last_.handle = handle;
    extend(first, end);
    return publish(end);
  }

  [[gnu::always_inline]] bool put_allocation(uint8_t timed, uint64_t now, uint32_t site, uint64_t handle,
                                             uint64_t bytes) {
    return put_memory(timed, Tag::allocation, now, handle,
                      [&](uint8_t* out) { return put_varint(put_small_varint(out, site), bytes); });
  }

  void advance_to(uint64_t time) {
    last_.time = time;
    latest_ = std::max(latest_, time);
  }

  // The next commit publishes these bytes too.
  void extend(uint8_t* out) { extend(at_, out); }
  // With the cursor as it was read before the stores, which might alias it.
  void extend(const uint8_t* first, uint8_t* out) {
    crc_ = crc_extend(crc_, first, out - first);
    at_ = out;
  }

  bool commit(uint8_t* out) {
    extend(out);
    return publish(out);
  }

  bool publish(const uint8_t* out) {
    const auto used = static_cast<uint32_t>(out - reinterpret_cast<const uint8_t*>(header_ + 1));
    std::atomic_ref(header_->commit).store(commit_word(used, ~crc_), std::memory_order_release);
    if (shared_) [[unlikely]]
      give_back();
    return true;
  }

  SlotSource& file_;
  SharedChunks* const shared_ = nullptr;
  bool has_borrowed_ = false;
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

// One chain of chunks for any number of threads.
struct SharedChunks {
  SharedChunks(SlotSource& file, uint32_t id) : writer(file, id, 0) {}

  std::mutex mutex;
  ChunkWriter writer;
};

}  // namespace clprof::log
