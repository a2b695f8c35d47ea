#pragma once

#include "core/linking/loaded_library.hpp"
#include "sampler/sample_sink.hpp"

namespace clprof::shim::sampler {

// Holds samples in memory until there is a log.
class KeptSamples final : public SampleSink {
 public:
  stacks::SampledStack define(std::span<const Frame> frames) override;
  void write(uint64_t time, const log::SamplesRecord& record) override;

  // Then no more should be taken.
  bool is_full() const;
  void pass_on(SampleSink& sink) const;

 private:
  struct Node {
    uint32_t parent;
    Frame frame;
    LibraryPointer library;  // of a native one
  };
  struct Look {
    uint64_t time;
    log::SamplesRecord record;  // without these two
    std::string changes, times;
  };

  std::vector<Frame> frames_of(uint32_t id) const;

  std::vector<Node> nodes_;  // by id, less one
  DigestMap<uint32_t> ids_;
  std::vector<Look> looks_;
};

}  // namespace clprof::shim::sampler
