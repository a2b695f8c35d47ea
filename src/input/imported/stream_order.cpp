#include "input/imported/stream_order.hpp"

#include <span>
#include <utility>

namespace clprof::input {
namespace {

// With programmatic dependent launch, a kernel may outlast the next one or two, but not by long.
constexpr uint8_t kMostEnclosed = 2;
constexpr Time kLongestOverlap = 100'000'000;

// The commands of one call, as of a graph, may run together.
void compare(StreamOrder::Entry& outer, const StreamOrder::Entry& inner) {
  if (outer.correlation == inner.correlation || inner.start <= outer.start || outer.end <= inner.end) return;
  outer.enclosed += outer.end - inner.end > kLongestOverlap ? kMostEnclosed + 1 : 1;
}

}  // namespace

void StreamOrder::add(uint64_t record, const Work& work) {
  Entry entry{record, work.start, work.end, work.correlation, work.symbol, work.kind};
  if (work.correlation == 0 || work.graph != 0) return accept(entry);
  auto& [recent, count] = streams_[{work.device, work.context, work.stream}];
  for (Entry& other : std::span(recent).first(std::min<size_t>(count, kNeighbours))) {
    compare(other, entry);
    compare(entry, other);
  }
  Entry& oldest = recent[count % kNeighbours];
  if (count++ >= kNeighbours) settle(oldest);
  oldest = entry;
}

void StreamOrder::settle(const Entry& entry) {
  entry.enclosed > kMostEnclosed ? verdict_.impossible.push_back(entry) : accept(entry);
}

void StreamOrder::accept(const Entry& entry) {
  verdict_.first = std::min(verdict_.first, entry.start);
  verdict_.last = std::max(verdict_.last, entry.end);
}

StreamOrder::Verdict StreamOrder::finish(bool are_in_order) {
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    for (const Entry& entry : std::span(stream.recent).first(std::min<size_t>(stream.count, kNeighbours)))
      settle(entry);
  }
  if (!are_in_order) {
    for (const Entry& entry : std::exchange(verdict_.impossible, {})) accept(entry);
  }
  std::ranges::sort(verdict_.impossible, {}, &Entry::record);
  return std::move(verdict_);
}

}  // namespace clprof::input
