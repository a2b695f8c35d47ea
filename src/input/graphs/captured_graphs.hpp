#pragma once

#include <map>
#include <span>

#include "input/graphs/graph_match.hpp"

namespace clprof::input {

// The graphs whose captures are known to an imported process. PyTorch describes work only when it is
// captured, and nothing names the capture that a replay is of, so that is found by what the graph holds.
class CapturedGraphs {
 public:
  // What the captures that fit a replay agree on.
  struct Description {
    std::vector<GraphNode> nodes;  // one for each of its commands, or none if no capture fits
    bool is_partial = false;       // several fit, and they differ
  };

  explicit CapturedGraphs(Assembly& assembly) : assembly_(assembly) {}

  // These four are for calls that made no command, in order.
  void begin() { open_ = Capture{.overlaps_another = open_.has_value()}; }
  void add(const GraphNode& node);
  void join_streams();
  void end();

  bool is_empty() const { return by_size_.empty(); }
  // The commands of one launch, in the order of their starts. The result lasts until the next call.
  const Description& describe(std::span<const Replayed> replay);
  // The collectives of the graph of that size, in order. Empty if there is none, or if several differ, as
  // when a server captures one for each batch size.
  std::span<const CollectiveFacts* const> find_collectives(size_t kernels, size_t collectives) const;

 private:
  using Collectives = std::vector<const CollectiveFacts*>;

  void keep_collectives(const Capture& capture);
  const Frame* in_common(const Frame* one, const Frame* other);

  Assembly& assembly_;
  std::optional<Capture> open_;
  std::map<size_t, std::vector<Capture>> by_size_;  // each different one once
  size_t nodes_ = 0;
  bool is_full_ = false;
  std::map<std::pair<size_t, size_t>, Collectives> collectives_;
  std::map<std::vector<Replayed>, Description> described_;
  size_t described_nodes_ = 0;
};

}  // namespace clprof::input
