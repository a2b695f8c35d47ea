#pragma once

#include "opencl/queues.hpp"

namespace clprof::shim::opencl {

// A clEnqueue call, as far as all of them are alike.
struct EnqueueCall {
  const char* call;
  cl_command_queue queue;
  cl_uint waits;  // the length of its wait list
  cl_event* event;
  bool blocking = false;
  bool gives_event = true;
  const void* caller = nullptr;  // the entry point's return address
};

// The steps of `enqueue`, out of line so that they are not repeated in every hook.
class Enqueue {
 public:
  Enqueue(const Driver& cl, const EnqueueCall& call)
      : cl_(cl),
        call_(call),
        queue_(queues.find(call.queue)),
        log_(call.queue ? ThreadLog::recording() : nullptr) {}

  bool is_recorded() const { return log_; }
  bool should_log_first() const {
    return (call_.blocking || log_->session().is_debugging() || log_->session().sample() != 1) && queue_;
  }
  // Where the driver is to put the command's event.
  cl_event* event() { return call_.event || !is_timed() ? call_.event : &own_event_; }

  void begin() { start_ = now(); }
  void begin(Site site);
  void end() { end_ = now(); }
  void accepted(Site& site);
  void returned(cl_int status);
  void rejected(cl_int status);
  cl_int unrecorded(cl_int status) const;

 private:
  bool is_timed() const {
    return call_.gives_event && !is_left_out_ && (!queue_ || queue_->timed.load(std::memory_order_relaxed));
  }
  void complete_site(Site& site);
  void watch(Ticket ticket);

  const Driver& cl_;
  const EnqueueCall call_;
  Queue* queue_;
  ThreadLog* log_;
  bool is_left_out_ = false;  // of the sample
  cl_event own_event_ = nullptr;
  uint64_t id_ = 0;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
};

// Forwards a command through `forward(cl_event*)`, and records it as `describe()` says.
// That runs only once the driver has accepted the arguments, unless the call blocks, or is being debugged or
// sampled: then it must allow for null pointers, since the call is logged first.
template <class Describe, class Forward>
[[gnu::always_inline]] inline cl_int enqueue(const Driver& cl, EnqueueCall call, Describe&& describe,
                                             Forward&& forward) {
  call.caller = Caller::take();
  Enqueue command(cl, call);
  if (!command.is_recorded()) return command.unrecorded(forward(call.event));
  if (command.should_log_first()) {
    command.begin(describe());
    const cl_int status = forward(command.event());
    command.returned(status);
    return status;
  }
  command.begin();
  const cl_int status = forward(command.event());
  command.end();
  if (status == CL_SUCCESS) {
    Site site = describe();
    command.accepted(site);
  } else {
    command.rejected(status);
  }
  return status;
}

// A command that is not a kernel. With no name, the tool calls it by its kind.
inline Site command_site(Kind kind, uint64_t bytes = 0, const char* name = nullptr) {
  return {.name = name, .kind = kind, .shape = {.bytes = bytes}};
}

}  // namespace clprof::shim::opencl
