// Puts the events of all of a log's chunks in the order of time.
#include <algorithm>
#include <memory>
#include <span>

#include "log/read/log_reader.hpp"
#include "support/error.hpp"

namespace clprof::log {

// A chunk is loaded when the merge reaches its base time, so about one per writer is in memory.
class LogReader::Merge {
 public:
  explicit Merge(LogReader& reader)
      : reader_(reader), file_(File::open_to_read(reader.path_)), waiting_(reader.events_) {}

  void run(const Visit& visit, const std::function<void(uint64_t)>& progress) {
    while (!waiting_.empty() || !heap_.empty()) {
      const bool opens =
          !waiting_.empty() && (heap_.empty() || waiting_[0].header.base_time <= heap_[0]->time());
      if (opens ? open_next() : visit_earliest(visit)) {
        std::ranges::push_heap(heap_, is_later);
        continue;
      }
      Cursor& ended = *heap_.back();
      if (ended.decoder.failed()) reader_.mark_damaged(ended.chunk);
      const uint64_t bytes = committed_bytes(ended.chunk.header.commit);
      open_bytes_ -= bytes;
      if (progress) progress(bytes);
      heap_.pop_back();
    }
  }

 private:
  struct Cursor {
    Cursor(Chunk& its_chunk, std::string bytes)
        : chunk(its_chunk), payload(std::move(bytes)), decoder(payload, chunk.header.base_time) {}
    uint64_t time() const { return decoder.time(); }

    Chunk& chunk;
    std::string payload;
    ChunkDecoder decoder;
    Entry next;
  };

  static bool is_later(const std::unique_ptr<Cursor>& a, const std::unique_ptr<Cursor>& b) {
    return std::pair(a->time(), a->chunk.order) > std::pair(b->time(), b->chunk.order);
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
    for (uint64_t skipped = 0; skipped < chunk.folded_entries && cursor.decoder.next(cursor.next);) ++skipped;
    return cursor.decoder.next(cursor.next);
  }

  [[gnu::flatten]] bool visit_earliest(const Visit& visit) {
    std::ranges::pop_heap(heap_, is_later);
    Cursor& cursor = *heap_.back();
    uint64_t limit = waiting_.empty() ? UINT64_MAX : waiting_.front().header.base_time;
    if (heap_.size() > 1) limit = std::min(limit, heap_.front()->time());
    do {
      visit(cursor.next);
      if (!cursor.decoder.next(cursor.next)) return false;
    } while (cursor.time() < limit);
    return true;
  }

  LogReader& reader_;
  const File file_;
  std::span<Chunk> waiting_;
  std::vector<std::unique_ptr<Cursor>> heap_;
  uint64_t open_bytes_ = 0;
};

void LogReader::read_events(const Visit& visit, const std::function<void(uint64_t)>& progress) {
  checkpoint_.each_entry(visit);
  Merge(*this).run(visit, progress);
}

}  // namespace clprof::log
