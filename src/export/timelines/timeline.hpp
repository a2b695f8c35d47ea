// A run as tracks, slices and arrows: what the Perfetto and Chrome formats share.
#pragma once

#include <variant>

#include "export/exporter.hpp"

namespace clprof::exports::timeline {

// Valid UTF-8 that stays at its address for the whole export, so that writers can cache by pointer.
using Text = const std::string*;

struct Track {
  // An `overflow` track holds what does not nest on its thread.
  enum class Type : uint8_t { process, thread, overflow, device, queue, counter };

  Type type;
  // Unique among tracks, but that a main thread has its process's. It is the real pid or tid where it can be.
  uint32_t id;
  uint32_t parent;   // zero for a process
  uint32_t process;  // the id of the process above it, or its own
  std::string name;
  std::string process_name;  // of a device only
};

struct Argument {
  const char* name;  // a literal
  std::variant<uint64_t, int64_t, Text> value;
};

// The arrows that touch a slice. Each id leaves one slice, and reaches one that is written later.
struct ArrowEnds {
  struct Ids {
    std::vector<uint64_t> heads;
    std::vector<uint64_t> tails;
  };
  Ids launches;
  Ids waits;

  void clear() {
    for (auto* ids : {&launches.heads, &launches.tails, &waits.heads, &waits.tails}) ids->clear();
  }
};

struct Slice {
  const Track* track;
  Text name;
  Text category;
  model::Time start;
  model::Time duration;
  bool is_instant;
  const ArrowEnds& arrows;
  std::span<const Argument> arguments;
};

// Gets each track after its parent and before its slices, and slices in order of start. The slices of one
// track are apart or nested.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void track(const Track& track) = 0;
  virtual void slice(const Slice& slice) = 0;
  // The bytes in use from then on. Counters come before the slices.
  virtual void counter(const Track& track, model::Time time, int64_t bytes) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<Exporter> create_exporter(const model::Model& model, std::unique_ptr<Writer> writer);

}  // namespace clprof::exports::timeline
