// The edges of a run's graph, in an order in which they can be replayed.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/model.hpp"
#include "support/file.hpp"

namespace clprof::analysis {

using model::Time;

// A replay keeps one time for each thread and queue of a process: the time at which it is free. Those are
// the process's slots, and an edge is an instruction that moves one of them on.
using Slot = uint16_t;

struct Edge {
  enum Op : uint8_t {
    extend,   // to += length
    run,      // the same, and that is the end of the process's next command
    copy,     // to = from + length
    join,     // to = max(to, from + length)
    await,    // the same for the end of a command, which is `from` commands before the latest
    post,     // offers from + length to other processes, at the port `label`; `to` parts meet there
    receive,  // to = max(to, port + length), once all parts have posted; process `from` came last
    awaited,  // another rank had waited `length` for the post that follows
    mark,     // reports from + length as the mark `label`
  };
  static constexpr uint32_t kMostLabels = 1 << 26;

  Time length = 0;
  uint32_t label : 26 = 0;
  Op op : 4 = extend;
  // In the recording, this edge decided when its event happened. The length of any other edge includes slack,
  // so a replay takes the usual length of its kind instead.
  bool binds : 1 = true;
  bool is_critical : 1 = true;  // it decided that in the latest traced replay, or else in the recording
  Slot from = 0;
  Slot to = 0;
};
static_assert(sizeof(Edge) == 16);

// One sequence of edges for each process. They are kept in blocks, and past a few megabytes on disk.
class Tape {
 public:
  struct Block {
    uint64_t first = 0;  // its place in the store
    uint32_t size = 0;
    Time reached = 0;  // about how far its process had come in the recording
  };

  explicit Tape(size_t processes);

  void add(size_t process, const Edge& edge, Time now) {
    std::vector<Edge>& open = tracks_[process].open;
    open.push_back(edge);
    if (open.size() == block_size_) close_block(process, now);
  }
  // Call after a process's last edge.
  void close_block(size_t process, Time now);

  size_t processes() const { return tracks_.size(); }
  std::span<const Block> blocks(size_t process) const { return tracks_[process].blocks; }
  void read(const Block& block, std::vector<Edge>& edges) const;
  void rewrite(const Block& block, std::span<const Edge> edges);

 private:
  struct Track {
    std::vector<Block> blocks;
    std::vector<Edge> open;
  };

  std::vector<Track> tracks_;
  size_t block_size_;
  uint64_t size_ = 0;
  std::vector<Edge> in_memory_;  // the first of the store
  std::optional<File> rest_;
};

}  // namespace clprof::analysis
