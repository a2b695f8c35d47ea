#pragma once

#include "core/thread/thread_log.hpp"
#include "stacks/stack_tree.hpp"

namespace clprof::shim::sampler {

// Where samples go.
class SampleSink {
 public:
  virtual ~SampleSink() = default;

  // Outermost first. A native frame has its address in memory.
  virtual stacks::SampledStack define(std::span<const Frame> frames) = 0;
  virtual void write(uint64_t time, const log::SamplesRecord& record) = 0;
};

class LogSink final : public SampleSink {
 public:
  explicit LogSink(ThreadLog& log) : log_(log) {}

  stacks::SampledStack define(std::span<const Frame> frames) override {
    std::vector<Frame> placed(frames.begin(), frames.end());
    for (Frame& frame : placed) {
      if (frame.kind != log::FrameKind::native) continue;
      const Frame found = stacks::native_frame(log_.session(), reinterpret_cast<const void*>(frame.address));
      frame.module = found.module;
      frame.address = found.address;
    }
    return stacks::define_sampled_stack(log_.session(), placed);
  }
  void write(uint64_t time, const log::SamplesRecord& record) override {
    log_.advance_time(time);
    log_.write(record);
  }

 private:
  ThreadLog& log_;
};

inline void append_number(std::string& text, uint64_t number) {
  std::array<uint8_t, log::kMaxVarint> bytes{};
  text.append(bytes.data(), log::put_varint(bytes.data(), number));
}

}  // namespace clprof::shim::sampler
