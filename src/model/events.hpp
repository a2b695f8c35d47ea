// What happens in a run, and the visitor that is shown it.
#pragma once

#include "model/model.hpp"

namespace clprof::model {

enum class Status : uint8_t { ok, failed, unfinished, untimed, invalid };
std::string_view to_string(Status status);

// Work for a device. Only an `ok` command has device times.
struct Command {
  const Site* site = nullptr;
  uint64_t id = 0;  // unique in its process
  // Shared with its HostCall, and by the commands of one graph launch; zero if it has none.
  uint64_t call_id = 0;
  Time call_start = kNoTime;
  Time call_end = kNoTime;
  Time queued = kNoTime;
  Time submit = kNoTime;
  Time start = kNoTime;
  Time duration = 0;
  Shape shape;
  const std::string* ranges = nullptr;  // those open on its thread at its launch; null if none
  uint32_t thread = 0;
  Status status = Status::ok;

  Time end() const { return start + duration; }
  const Queue& queue() const { return *site->queue; }
  const Device& device() const { return *site->queue->device; }
  // Work-groups along an axis; zero if the driver chose their size.
  uint64_t grid(size_t axis) const {
    const uint64_t block = shape.block[axis];
    return block == 0 ? 0 : shape.global[axis] / block + (shape.global[axis] % block != 0);
  }
};

// Time that a host thread spent in the API, whether or not that made a command; or a range or mark.
struct HostCall {
  const Site* site = nullptr;
  uint64_t call_id = 0;  // zero if it made no command
  uint32_t thread = 0;
  int32_t error = 0;
  Time start = 0;
  Time end = kNoTime;  // if it never returned
  uint64_t bytes = 0;  // that an allocation asked for; zero if unknown
};

// A command waited for another that its queue's order alone would not have put first, or for a call of the
// host. It is shown some time after both.
struct Dependency {
  struct Side {
    const Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    uint32_t thread = 0;  // of a call
  };
  Side waiting;
  Side awaited;
  Time over = 0;  // when the wait was: at the awaited end, or at that of a marker which stood for it
};

// Receives a run. Within a process the order is roughly that of completion.
class Visitor {
 public:
  virtual ~Visitor() = default;
  virtual void command(const Command&) {}
  virtual void host_call(const HostCall&) {}
  virtual void dependency(const Dependency&) {}
  // A promise about all the commands still to come. Some inputs never make it.
  virtual void none_starts_before(Time) {}
};

}  // namespace clprof::model
