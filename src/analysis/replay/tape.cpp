#include "analysis/replay/tape.hpp"

#include <algorithm>

namespace clprof::analysis {
namespace {

constexpr size_t kMostInMemory = (4 << 20) / sizeof(Edge);

}  // namespace

// Each process has a block in use at once, so a large job has smaller ones.
Tape::Tape(size_t processes)
    : tracks_(processes),
      block_size_(std::clamp<size_t>(kMostInMemory / std::max<size_t>(processes, 1), 256, 4096)) {}

void Tape::close_block(size_t process, Time now) {
  Track& track = tracks_[process];
  if (track.open.empty()) return;
  if (!rest_ && size_ + track.open.size() > kMostInMemory) rest_.emplace(File::scratch());
  if (!rest_) in_memory_.resize(size_ + track.open.size());
  rewrite(track.blocks.emplace_back(Block{size_, static_cast<uint32_t>(track.open.size()), now}), track.open);
  size_ += track.open.size();
  track.open.size() == block_size_ ? track.open.clear() : void(track.open = std::vector<Edge>());
}

void Tape::read(const Block& block, std::vector<Edge>& edges) const {
  edges.resize(block.size);
  if (block.first < in_memory_.size()) {
    std::ranges::copy(std::span(in_memory_).subspan(block.first, block.size), edges.begin());
  } else {
    rest_.value().read_at(edges.data(), block.size * sizeof(Edge),
                          (block.first - in_memory_.size()) * sizeof(Edge));
  }
}

void Tape::rewrite(const Block& block, std::span<const Edge> edges) {
  if (block.first < in_memory_.size()) {
    std::ranges::copy(edges, &in_memory_[block.first]);
  } else {
    rest_.value().write_at(edges.data(), edges.size_bytes(),
                           (block.first - in_memory_.size()) * sizeof(Edge));
  }
}

}  // namespace clprof::analysis
