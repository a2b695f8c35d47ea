#include "opencl/enqueue.hpp"

#include <algorithm>

#include "core/lifecycle/lifecycle.hpp"
#include "launch/launch.hpp"

namespace clprof::shim::opencl {

void Enqueue::complete(Site& site, uint32_t stack) {
  kind = site.kind;
  site.call = call.call;
  site.stack = stack;
  site.queue = queue ? queue->id_in_log() : 0;
  site.flags = flags();
}

// A call that blocks is done with the host's memory when it returns.
bool Enqueue::touches_host() const {
  constexpr std::array kOnDevice{Kind::kernel, Kind::copy_d2d, Kind::copy_p2p,
                                 Kind::fill,   Kind::migrate,  Kind::marker};
  return !call.blocking && std::ranges::count(kOnDevice, kind) == 0;
}

uint64_t Enqueue::expect(Enqueue command, cl_event event) {
  PendingCommands& pending = command.queue->pending;
  uint64_t flags = command.touches_host() ? PendingCommands::kTouchesHost : 0;
  if (flags != 0) pending.expect_touching();
  guarded([&] {
    if (!command.lead) return;
    // Out of order, a marker with no wait list waits for all earlier commands, and the command for none.
    pending.expect_lead(event, command.lead, !command.queue->out_of_order || command.call.waits != 0);
    flags |= PendingCommands::kHasLead;
  });
  return flags;
}

// A write may return as soon as the driver has a copy of the data.
void Enqueue::collect_if_waited(Ticket ticket) const {
  if (call.blocking && ticket.id != 0 && (kind == Kind::copy_d2h || kind == Kind::map))
    collect_after_wait(queue, {.id = ticket.id});
}

uint64_t Enqueue::enter(Site site) {
  is_timed &= queue->timed;
  complete(site, stacks::capture(log, caller));
  if (log.session().sample() != 1 && is_timed) {
    site.flags |= log.draw(site);
    is_timed = !(site.flags & log::site_flag::kUntimed);
  }
  const uint64_t id = launch::before(log, site, [&] { return log.enter(site, now()); });
  if (call.needs_lead && is_timed && id != 0) {
    const KeepErrno keep_errno;
    cl.clEnqueueMarkerWithWaitList(call.queue, call.waits, call.wait_list, &lead);
  }
  return id;
}

void Enqueue::leave(uint64_t id, cl_int status, cl_event own) const {
  if (&log != ThreadLog::existing()) return;  // a callback has forked
  const Ticket ticket = log.leave(id, status);
  if (status != CL_SUCCESS) return lead ? void(cl.clReleaseEvent(lead)) : void();
  ensure_background_thread();
  watch(ticket, own);
  collect_if_waited(ticket);
  launch::after(log, [&] { queue->wait_unless_stalled(call.queue, call.waits != 0); });
}

[[gnu::flatten]] void Enqueue::accepted(Enqueue command, Site site, uint32_t stack, uint64_t start,
                                        uint64_t end, cl_event own) {
  if (!command.queue) [[unlikely]] {
    command.queue = adopt_queue(command.cl, command.call.queue);
    command.is_timed &= command.queue && command.queue->timed;
  }
  command.complete(site, stack);
  ensure_background_thread();
  const Ticket ticket = command.log.call(site, start, end);
  command.watch(ticket, own);
  command.collect_if_waited(ticket);
}

void Enqueue::rejected(Enqueue command, uint64_t start, cl_int status) {
  Site site;
  command.complete(site, stacks::capture(command.log, command.caller));
  command.log.leave(command.log.enter(site, start), status);
}

void Enqueue::unrecorded(cl_command_queue queue, const cl_event* event) {
  queue ? Session::count_unless_recording() : Session::count_dropped();
  // The driver may have reused the handle of an event that was recorded.
  if (event) note_event(*event, 0, nullptr);
}

void Enqueue::let_go(Enqueue command, Ticket ticket, cl_event own) {
  const KeepErrno keep_errno;
  if (ticket.id == 0) Session::count_dropped();
  if (command.call.event) note_event(*command.call.event, 0, command.queue);
  if (command.kind != Kind::kernel && command.queue && command.touches_host())
    command.queue->may_touch_unseen = true;
  if (own) command.cl.clReleaseEvent(own);
  if (command.lead) command.cl.clReleaseEvent(command.lead);
}

}  // namespace clprof::shim::opencl
