#pragma once

#include <functional>

#include "log/descriptor.hpp"
#include "log/write/fold.hpp"

namespace clprof::log {

// Makes room in a log that has a capacity: it folds the oldest chunks into a checkpoint, and then frees their
// slots and those of the checkpoint before. So the file is whole at every instant.
class Ring {
 public:
  // Adds an empty slot to the end of the file. Returns 0 or an error, as the methods here do.
  using Grow = std::function<int()>;

  Ring(Descriptor& file, uint64_t file_id, const uint64_t& slots_in_file, Grow grow)
      : file_(file), file_id_(file_id), slots_in_file_(slots_in_file), grow_(std::move(grow)) {}

  // In slots. Zero while there is none.
  uint64_t capacity() const { return capacity_; }
  void set_capacity(uint64_t slots) { capacity_ = slots; }
  uint64_t generation() const { return generation_; }

  // Whether fewer slots than a checkpoint may need are left, or, `early`, soon will be.
  bool needs_room(bool early = false) const {
    return capacity_ != 0 && available() <= spare() + (early ? batch() / 2 : 0);
  }
  // All records up to the time `until` must be in the file. It may find nothing to free.
  int make_room(uint64_t until);
  int take_slot(uint64_t& slot);
  void note_chunk(uint64_t slot, const ChunkHeader& header);

  static constexpr int kFull = -100;

 private:
  // A writer's chunks, from the first that is not wholly folded. Its last is still being written.
  struct Chain {
    std::deque<uint32_t> slots;
    uint64_t sequence = 0;
    uint64_t entries = 0;  // of that chunk that are folded
    uint32_t bytes = 0;    // the same, if those were all that it had
  };
  struct Chunk;

  uint64_t available() const { return free_.size() + capacity_ - std::min(capacity_, slots_in_file_); }
  uint64_t batch() const;
  uint64_t spare() const;
  int list_next(uint32_t writer, size_t most, std::vector<Chunk>& chunks);
  int walk(std::span<Chunk> chunks, uint64_t until, size_t wanted, auto&& take);
  int read_definitions();
  int fold_oldest(uint64_t until);
  int write_checkpoint();

  Descriptor& file_;
  const uint64_t file_id_;
  const uint64_t& slots_in_file_;
  Grow grow_;
  uint64_t capacity_ = 0;
  uint64_t generation_ = 0;
  std::map<uint32_t, Chain> chains_;
  std::vector<uint32_t> checkpoint_;
  std::deque<uint32_t> free_;
  std::vector<uint32_t> folded_;  // free once a checkpoint has been written
  size_t definition_chunks_ = 0;
  Fold fold_;
};

}  // namespace clprof::log
