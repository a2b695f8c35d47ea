// The path of one command, from its hook to the log. `enqueue`, at the end, has all of its steps in order.
#pragma once

#include "opencl/events/waits.hpp"
#include "opencl/objects/queues.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::opencl {

// A clEnqueue call, as far as all of them are alike.
struct EnqueueCall {
  const char* call;
  cl_command_queue queue;
  cl_uint waits;  // the length of its wait list
  const cl_event* wait_list;
  cl_event* event;
  bool blocking = false;
  bool gives_event = true;
  // For a command whose event may not cover its work: a marker with the same wait list is put before it.
  bool needs_lead = false;
};

// The steps of `enqueue`. The usual ones are inline, and the others take a copy, so that it lives in
// registers.
struct Enqueue {
  const Driver& cl;
  const EnqueueCall call;
  const void* const caller;
  ThreadLog& log;
  Queue* queue;  // null until the driver has accepted a handle that we have not seen
  const bool has_unnamed_waits = call.waits != 0 && log_waits(log, queue, call.waits, call.wait_list);
  bool is_timed = call.gives_event;
  Kind kind = Kind::kernel;
  cl_event lead = nullptr;

  bool should_log_first() const {
    return queue && (call.blocking || call.needs_lead || log.logs_calls_first() ||
                     !queue->timed.load(std::memory_order_relaxed));
  }
  // Where the driver is to put the command's event.
  cl_event* place_for(cl_event& own) const { return call.event || !is_timed ? call.event : &own; }

  uint16_t flags() const {
    namespace flag = log::site_flag;
    return (call.blocking ? flag::kBlocking : 0) | (is_timed ? 0 : flag::kUntimed) |
           (has_unnamed_waits ? flag::kWaits : 0);
  }
  // Adds what all commands have to a hook's description.
  void complete(Site& site, uint32_t stack);
  // Whether `complete` would give these parts of `site`.
  bool repeats(const Site& site) const {
    return site.call == call.call && queue && site.queue == queue->log_id.load(std::memory_order_relaxed) &&
           site.flags == flags();
  }

  // Hands the event of an accepted command to its queue.
  void watch(Ticket ticket, cl_event own) const {
    cl_event event = call.event ? *call.event : own;
    if (ticket.id == 0 || !is_timed || !event) [[unlikely]] {
      return let_go(*this, ticket, own);
    }
    if (call.event) {
      note_event(event, ticket.id, queue);
      const KeepErrno keep_errno;
      cl.clRetainEvent(event);
    }
    if (kind != Kind::kernel) ticket.id |= expect(*this, event);
    bool has_backlog = false;
    guarded([&] { has_backlog = queue->pending.add(event, ticket); });
    if (has_backlog) queue->pending.hand_over();
  }
  bool touches_host() const;
  // Returns the flags for its id.
  static uint64_t expect(Enqueue command, cl_event event);
  void collect_if_waited(Ticket ticket) const;

  // For a call that is logged before it is forwarded.
  uint64_t enter(Site site);
  void leave(uint64_t id, cl_int status, cl_event own) const;

  // For one that has returned.
  static void accepted(Enqueue command, Site site, uint32_t stack, uint64_t start, uint64_t end,
                       cl_event own);
  static void rejected(Enqueue command, uint64_t start, cl_int status);

  static void unrecorded(cl_command_queue queue, const cl_event* event);
  static void let_go(Enqueue command, Ticket ticket, cl_event own);
};

// Logs the call of a command that the driver has accepted, and hands its event to its queue. In a loop the
// site is the one that followed last time. If `describe` can tell that it `repeats` that, none is built.
[[gnu::always_inline]] inline void record_accepted(const Enqueue& command, auto&& describe, uint64_t start,
                                                   uint64_t end, cl_event own) {
  ThreadLog& log = command.log;
  const uint32_t stack = stacks::capture(log, command.caller);
  if constexpr (requires { describe.repeats(Site()); }) {
    const Site& expected = log.expected_site();
    if (expected.stack == stack && command.repeats(expected) && describe.repeats(expected)) [[likely]]
      return command.watch(log.expected_call(start, end), own);
  }
  Enqueue::accepted(command, describe(), stack, start, end, own);
}

// Forwards a command through `forward(cl_event*)`, and records it as `describe()` says.
template <class Describe, class Forward>
[[gnu::always_inline]] inline cl_int enqueue(const Driver& cl, const EnqueueCall& call, Describe&& describe,
                                             Forward&& forward) {
  const void* const caller = entry_caller;

  // With recording off, the call only passes through.
  ThreadLog* const log = call.queue ? ThreadLog::recording() : nullptr;
  if (!log) [[unlikely]] {
    const cl_int status = forward(call.event);
    if (status == CL_SUCCESS) Enqueue::unrecorded(call.queue, call.event);
    return status;
  }

  // This logs what it waits for. If the host wants no event, we ask for one of our own.
  const Enqueue command{cl, call, caller, *log, queues.find(call.queue)};
  cl_event own = nullptr;

  // A call that blocks, is watched or may go untimed is logged before the driver has checked it, so
  // `describe` must allow for null pointers. The seam of launch/launch.hpp is in `enter` and `leave`.
  if (command.should_log_first()) [[unlikely]] {
    Enqueue logged = command;
    const uint64_t id = logged.enter(describe());
    const cl_int status = forward(logged.place_for(own));
    logged.leave(id, status, own);
    return status;
  }

  // Any other is logged once it has returned, while the device may already be running it.
  const uint64_t start = now();
  const cl_int status = forward(command.place_for(own));
  const uint64_t end = now();
  if (log != ThreadLog::existing()) return status;  // a callback has forked
  if (status == CL_SUCCESS) [[likely]] {
    record_accepted(command, describe, start, end, own);
  } else {
    Enqueue::rejected(command, start, status);
  }
  return status;
}

// A command that is not a kernel. With no name, the tool calls it by its kind.
inline Site command_site(Kind kind, uint64_t bytes = 0, const char* name = nullptr) {
  return {.name = name, .kind = kind, .shape = {.bytes = bytes}};
}

}  // namespace clprof::shim::opencl
