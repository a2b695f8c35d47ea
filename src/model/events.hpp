// What happens in a run, and the visitor that is shown it.
#pragma once

#include <algorithm>

#include "log/mpi_records.hpp"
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
  uint64_t launch = 0;  // the id of that HostCall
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
  bool is_from_before = false;  // it was launched before the recording began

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
  uint64_t id = 0;     // the input's own, by which edges name it within its process; zero if it has none
};

// A call that does not wait by its nature is worth a mention if it takes this long.
inline constexpr Time kLongCall = 200'000;

// An edge of the run: one thing could not go on until the work of a call had ended. That work is a launch's
// commands, or the call itself if it ends a user event. Calls are named by `HostCall::id`. An edge needs no
// device times, so it is shown with the call that waits. What an in-order queue implies is left out.
struct Wait {
  enum class By : uint8_t {
    launch,  // the call's commands waited
    call,    // the call held its thread
    poll     // the thread asked, and found the work finished
  };

  const Process* process = nullptr;
  uint64_t waiting = 0;          // zero for a poll
  uint64_t awaited = 0;          // zero if the input does not say what it was
  const Queue* queue = nullptr;  // if not null, all that this queue was given before was awaited too
  Time time = 0;                 // when the waiting call began, or of the poll
  uint32_t thread = 0;
  By by = By::launch;
};

// A launch's wait, with the times of both sides. A marker is replaced by the last to end of the work that it
// stands for. It is shown some time after both sides.
struct Dependency {
  struct Side {
    const Site* site = nullptr;
    Time start = 0;
    Time end = 0;
    uint32_t thread = 0;      // of a call
    Time launched = kNoTime;  // of a command
  };
  Side waiting;
  Side awaited;
  Time over = 0;  // when the wait was: at the awaited end, or at that of a marker which stood for it
};

// A thread was found at `start` in a place where it stayed until `still_until`. What it did from then until
// `end`, when it was next seen, is not known, and the sample stands for that time too.
struct HostSample {
  const HostStack* stack = nullptr;
  const std::string* ranges = nullptr;  // those open on the thread; null if none
  Time start = 0;
  Time still_until = 0;
  Time end = 0;
  uint32_t thread = 0;
  uint32_t looks = 0;  // that found it there
  ThreadState state = ThreadState::running;
  bool is_last = false;     // no sample of the thread follows at once
  bool is_cut_off = false;  // the thread was still there when its log stopped

  // How much of a span's time it stands for. Over many samples, that adds up to the span's length.
  Time weight_in(Time from, Time until) const {
    return std::max<Time>(std::min(until, still_until) - std::max(from, start), 0) +
           (from <= still_until && still_until < until ? end - still_until : 0);
  }
  // The looks behind so much of its time.
  double looks_in(Time weight) const {
    return end > start ? static_cast<double>(weight) * looks / static_cast<double>(end - start) : 0;
  }
  // The thread is one of those that run the program, and not a helper or a driver's.
  bool is_of_driving_thread() const {
    const Process& process = *stack->process;
    return thread == process.pid || (stack->innermost && process.calling_threads.contains(thread));
  }
  // A pool of sleeping helpers would otherwise swamp all else.
  bool counts() const {
    return (state != ThreadState::blocked && state != ThreadState::stopped) || is_of_driving_thread();
  }
};

// One rank's part in an exchange: an MPI collective, or a kernel of NCCL's. A kernel whose times were lost
// has neither a start nor an end. In a log, all-to-alls that are made of sends and receives are numbered
// apart from their group's other collectives, and have `communicator` 1.
struct Collective {
  const Site* site = nullptr;
  uint64_t group = 0;   // the same in all of its ranks; if it has a number, zero is the whole job
  uint64_t number = 0;  // the same in all of its ranks; zero if it cannot be matched
  uint64_t replay = 0;
  uint64_t bytes = 0;  // these two are zero if unknown
  uint32_t ranks = 0;
  uint32_t thread = 0;
  Time start = 0;
  Time end = kNoTime;                      // if it never ended
  const std::string* members = nullptr;    // "0, 1", if the input lists them
  const std::string* operation = nullptr;  // such as "allreduce", where one kernel serves for all
  uint64_t communicator = 0;               // which of the group's MPI communicators it is numbered in
  Time launched = kNoTime;                 // of a kernel
  uint64_t call = 0;                       // the id of MPI's call, or of the kernel's launch
};

// One rank's end of an MPI message, or its part in a collective that does not block. It is shown when it is
// over. Two ends belong together if they have the same communicator, sender, receiver, tag and number. Where
// the number is zero, they match in the order of their starts.
struct Message {
  const Process* process = nullptr;
  uint64_t communicator = 0;
  uint64_t number = 0;
  uint64_t begun_in = 0;  // the id of the call, if that blocks
  uint64_t ended_in = 0;  // the id of the call that waited for it, if one did
  Time start = 0;
  Time end = kNoTime;          // if it was never seen to complete
  Time waited_from = kNoTime;  // the start of the call that waited for it
  int32_t rank = 0;            // these two are ranks in the communicator
  int32_t peer = 0;            // negative if there is none, or a wildcard's was not learnt
  int32_t tag = 0;
  uint32_t thread = 0;  // that began it
  log::MessageKind kind = log::MessageKind::send;
};

// The calls and commands of one site that a log has overwritten, added up.
struct Overwritten {
  const Site* site = nullptr;
  std::array<uint64_t, 5> commands{};  // by status
  Time time = 0;                       // this and the next three are of those that are ok
  Time least = 0;
  Time most = 0;
  double squares = 0;
  uint64_t bytes = 0;
  uint64_t refused = 0;
  Time call_time = 0;

  uint64_t count(Status status) const { return commands[static_cast<size_t>(status)]; }
  uint64_t left_out() const { return site->sampled ? count(Status::untimed) : 0; }
};

// Which memory is counted. Tensors lie in what PyTorch has reserved, and that in what the driver gave, so
// levels are never added together. `host` is the host's memory, which the driver allocated or pinned.
enum class MemoryLevel : uint8_t { driver, host, tensors, reserved };
std::string_view to_string(MemoryLevel level);

// Memory was allocated or freed, or could not be allocated.
struct MemoryChange {
  enum class Cause : uint8_t {
    program,
    earlier,      // than the filter's span, to whose start it is moved
    overwritten,  // a step from one peak to the next, of many allocations at once
    exit          // the process still held it when its input ended
  };

  const Process* process = nullptr;
  const Device* device = nullptr;
  const Site* site = nullptr;  // that allocated it; null if that is not known
  Time time = 0;
  int64_t bytes = 0;  // negative if freed; of a failure, what it asked for if that is known
  int32_t error = 0;  // of a failure
  int32_t count = 0;  // the change in the number of allocations
  MemoryLevel level = MemoryLevel::driver;
  Cause cause = Cause::program;
  uint64_t handle = 0;  // pairs a release with its allocation; zero for a change of a total
};

// Receives a run. Within a process the order is roughly that of completion.
class Visitor {
 public:
  virtual ~Visitor() = default;
  virtual void command(const Command&) {}
  virtual void host_call(const HostCall&) {}
  // Finding the waits takes time for each launch, so an input may leave them out unless this is true.
  virtual bool wants_waits() const { return false; }
  virtual void wait(const Wait&) {}
  virtual void dependency(const Dependency&) {}
  // Those of one thread come in order.
  virtual void host_sample(const HostSample&) {}
  virtual void collective(const Collective&) {}
  virtual void message(const Message&) {}
  // Those of one process come in order.
  virtual void memory(const MemoryChange&) {}
  virtual void overwritten(const Overwritten&) {}
  // A promise about all the commands still to come. Some inputs never make it.
  virtual void none_starts_before(Time) {}
  // Nothing is to come from this group of processes, or from an earlier one.
  virtual void group_has_ended(size_t /*group*/) {}
};

}  // namespace clprof::model
