// Puts the entries of a log's chunks in the order of time.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "log/chunk_decoder.hpp"

namespace clprof::log {

// What is to be decoded of one chunk.
struct OpenChunk {
  std::string bytes;
  ChunkDecoder decoder{{}, 0};  // as it stands before those bytes
  uint64_t skip = 0;            // entries that are still to be left out
};

// The order in which `merge_chunks` takes them.
inline void sort_for_merge(auto& chunks) {
  std::ranges::sort(chunks, {}, [](const auto& chunk) {
    return std::tuple(chunk.header.base_time, chunk.header.sequence, chunk.slot);
  });
}

// A k-way merge of the entries up to the time `until`. A chunk is opened only when the merge reaches its base
// time, so about one for each writer is in memory. It calls
//   `open(chunk)`, which returns an OpenChunk,
//   `visit(chunk, entry, time)`, and
//   `close(chunk, opened)` after a chunk's last entry, which returns whether to go on.
template <class Chunk>
void merge_chunks(std::span<Chunk> waiting, auto&& open, auto&& visit, auto&& close,
                  uint64_t until = UINT64_MAX) {
  struct Cursor : OpenChunk {
    Chunk& chunk;
    Entry next;
  };
  using Pointer = std::unique_ptr<Cursor>;
  const auto is_later = [](const Pointer& a, const Pointer& b) {
    return std::tuple(a->decoder.time(), a->chunk.header.sequence, a->chunk.slot) >
           std::tuple(b->decoder.time(), b->chunk.header.sequence, b->chunk.slot);
  };
  std::vector<Pointer> heap;

  // These two leave a cursor after the heap's end, and say whether it has a next entry.
  const auto open_next = [&] {
    Chunk& chunk = waiting.front();
    waiting = waiting.subspan(1);
    Cursor& cursor = *heap.emplace_back(std::make_unique<Cursor>(Cursor{open(chunk), chunk}));
    cursor.decoder.go_on_with(cursor.bytes);
    while (cursor.skip != 0 && cursor.decoder.next(cursor.next)) --cursor.skip;
    return cursor.decoder.next(cursor.next);
  };
  const auto visit_earliest = [&]() __attribute__((flatten)) {
    std::ranges::pop_heap(heap, is_later);
    Cursor& cursor = *heap.back();
    uint64_t limit = waiting.empty() ? until : std::min(waiting.front().header.base_time, until);
    if (heap.size() > 1) limit = std::min(limit, heap.front()->decoder.time());
    do {
      visit(cursor.chunk, cursor.next, cursor.decoder.time());
      if (!cursor.decoder.next(cursor.next)) return false;
    } while (cursor.decoder.time() < limit);
    return true;
  };

  while (!waiting.empty() || !heap.empty()) {
    const bool opens =
        !waiting.empty() && (heap.empty() || waiting[0].header.base_time <= heap[0]->decoder.time());
    if ((opens ? waiting[0].header.base_time : heap[0]->decoder.time()) > until) return;
    if (opens ? open_next() : visit_earliest()) {
      std::ranges::push_heap(heap, is_later);
      continue;
    }
    if (!close(heap.back()->chunk, *heap.back())) return;
    heap.pop_back();
  }
}

}  // namespace clprof::log
