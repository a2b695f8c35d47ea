#include "sampler/early/kept_samples.hpp"

#include <algorithm>

#include "core/linking/libraries.hpp"
#include "sampler/thread_reader.hpp"

namespace clprof::shim::sampler {
namespace {

using log::SamplesRecord;

// About 2 MiB of each. A margin is left for the last look.
constexpr size_t kMostNodes = 15'000, kMostLooks = 16'000;

LibraryPointer holder_of(const Frame& frame) {
  return frame.kind == log::FrameKind::native ? library_at(reinterpret_cast<const void*>(frame.address))
                                              : nullptr;
}

bool is_importing(const Frame& frame) {
  return frame.file && std::string_view(frame.file).starts_with("<frozen importlib");
}

}  // namespace

// Each import is half a dozen frames of Python's own, of which the first says enough.
stacks::SampledStack KeptSamples::define(std::span<const Frame> frames) {
  uint32_t parent = 0;
  for (const Frame& frame : frames) {
    if (parent != 0 && is_importing(frame) && is_importing(nodes_[parent - 1].frame)) continue;
    const uint64_t key = mix(digest_of({&frame, 1}), parent);
    if (const uint32_t* const known = ids_.find(key)) {
      parent = *known;
      continue;
    }
    nodes_.push_back({parent, frame, holder_of(frame)});
    parent = ids_.set(key, static_cast<uint32_t>(nodes_.size()));
  }
  return {parent};
}

void KeptSamples::write(uint64_t time, const SamplesRecord& record) {
  looks_.push_back({time,
                    {.looks = record.looks, .late = record.late, .queued_plus_one = record.queued_plus_one},
                    std::string(record.changes),
                    std::string(record.times)});
}

bool KeptSamples::is_full() const { return nodes_.size() >= kMostNodes || looks_.size() >= kMostLooks; }

// The stack ends before a library that has been unloaded since.
std::vector<Frame> KeptSamples::frames_of(uint32_t id) const {
  std::vector<Frame> frames;
  for (; id != 0; id = nodes_[id - 1].parent) {
    const Node& node = nodes_[id - 1];
    node.library == holder_of(node.frame) ? frames.push_back(node.frame) : frames.clear();
  }
  std::ranges::reverse(frames);
  return frames;
}

void KeptSamples::pass_on(SampleSink& sink) const {
  std::vector<uint32_t> new_ids(nodes_.size() + 1);
  for (const Look& look : looks_) {
    std::string changes;
    for (log::ByteReader reader(look.changes); !reader.empty();) {
      const uint64_t change = reader.varint();
      append_number(changes, change);
      if (change % (1 << SamplesRecord::kCodeBits) >= log::kThreadStates) continue;
      const auto id = static_cast<uint32_t>(reader.varint());
      if (new_ids[id] == 0) new_ids[id] = sink.define(frames_of(id)).id;
      append_number(changes, new_ids[id]);
    }
    SamplesRecord record = look.record;
    record.changes = changes;
    record.times = look.times;
    sink.write(look.time, record);
  }
}

}  // namespace clprof::shim::sampler
