// Puts the events of all of a log's chunks in the order of time.
#include <algorithm>
#include <memory>

#include "log/read/log_reader.hpp"
#include "support/error.hpp"
#include "support/make_ahead.hpp"

namespace clprof::log {

// A chunk is loaded when the merge reaches its base time, so about one per writer is in memory.
class LogReader::Merge {
  struct Cursor;

 public:
  struct Block {
    std::vector<Entry> entries;
    size_t used = 0;
    std::vector<std::unique_ptr<Cursor>> ended_chunks;  // entries up to here may point into them
    uint64_t ended_bytes = 0;
  };

  explicit Merge(LogReader& reader)
      : reader_(reader),
        file_(File::open_to_read(reader.path_)),
        waiting_(reader.events_),
        block_size_(std::min<uint64_t>(reader.event_bytes() + 1, kMostInBlock)) {}

  // False if it was the last.
  bool fill(Block& block) {
    block.entries.resize(block_size_);
    block.ended_chunks.clear();
    block.used = block.ended_bytes = 0;
    while (!is_done() && block.used < block_size_ && block.ended_bytes < kMostBytesInBlock) {
      const bool opens =
          !waiting_.empty() && (heap_.empty() || waiting_[0].header.base_time <= heap_[0]->time());
      if (opens ? open_next() : take_earliest(block)) {
        std::ranges::push_heap(heap_, is_later);
      } else {
        end_last(block);
      }
    }
    return !is_done();
  }

 private:
  static constexpr size_t kMostInBlock = 8192;
  static constexpr uint64_t kMostBytesInBlock = 1 << 20;

  struct Cursor {
    Cursor(Chunk& source, std::string bytes)
        : chunk(source), payload(std::move(bytes)), decoder(payload, source.header.base_time) {}
    uint64_t time() const { return decoder.time(); }

    Chunk& chunk;
    std::string payload;
    ChunkDecoder decoder;
    Entry next;
  };

  bool is_done() const { return waiting_.empty() && heap_.empty(); }

  // Slots break ties, since those of one writer are in order.
  static bool is_later(const std::unique_ptr<Cursor>& a, const std::unique_ptr<Cursor>& b) {
    return std::pair(a->time(), a->chunk.slot) > std::pair(b->time(), b->chunk.slot);
  }

  // These two leave a cursor after the heap's end, and say whether it has a next entry.
  bool open_next() {
    Chunk& chunk = waiting_.front();
    waiting_ = waiting_.subspan(1);
    if ((open_bytes_ += committed_bytes(chunk.header.commit)) > kMostOpenBytes) {
      throw Error("{}: has over {} MiB of chunks that overlap in time, which is too much", reader_.path_,
                  kMostOpenBytes >> 20);
    }
    Cursor& cursor = *heap_.emplace_back(std::make_unique<Cursor>(chunk, reader_.load(file_, chunk)));
    return cursor.decoder.next(cursor.next);
  }

  [[gnu::flatten]] bool take_earliest(Block& block) {
    std::ranges::pop_heap(heap_, is_later);
    Cursor& cursor = *heap_.back();
    uint64_t limit = waiting_.empty() ? UINT64_MAX : waiting_.front().header.base_time;
    if (heap_.size() > 1) limit = std::min(limit, heap_.front()->time());

    Entry* out = &block.entries[block.used];
    const Entry* const end = block.entries.data() + block_size_;
    *out++ = cursor.next;
    bool has_next = true;
    while (out != end && (has_next = cursor.decoder.next(*out)) && cursor.time() < limit) ++out;
    block.used = out - block.entries.data();
    if (out == end) return cursor.decoder.next(cursor.next);
    cursor.next = *out;
    return has_next;
  }

  void end_last(Block& block) {
    Cursor& cursor = *block.ended_chunks.emplace_back(std::move(heap_.back()));
    heap_.pop_back();
    if (cursor.decoder.failed()) reader_.mark_damaged(cursor.chunk);
    block.ended_bytes += committed_bytes(cursor.chunk.header.commit);
    open_bytes_ -= committed_bytes(cursor.chunk.header.commit);
  }

  LogReader& reader_;
  const File file_;
  std::span<Chunk> waiting_;
  const size_t block_size_;
  std::vector<std::unique_ptr<Cursor>> heap_;
  uint64_t open_bytes_ = 0;
};

void LogReader::merge_events(const std::function<void(std::span<const Entry>)>& visit,
                             const std::function<void(uint64_t)>& progress) {
  Merge merge(*this);
  make_ahead<Merge::Block>([&](Merge::Block& block) { return merge.fill(block); },
                           [&](const Merge::Block& block) {
                             visit({block.entries.data(), block.used});
                             if (progress) progress(block.ended_bytes);
                           });
}

}  // namespace clprof::log
