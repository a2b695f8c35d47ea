#include "opencl/enqueue.hpp"

#include "core/lifecycle.hpp"
#include "core/options.hpp"
#include "stacks/breakpoint.hpp"

namespace clprof::shim::opencl {

void Enqueue::complete(Site& site, uint32_t stack) const {
  site.call = call.call;
  site.stack = stack;
  site.queue = queue ? queue->id_in_log() : 0;
  site.flags = flags();
}

uint64_t Enqueue::enter(Site site) {
  Session& session = log.session();
  is_timed &= queue->timed;
  complete(site, stacks::capture(log, caller));
  if (session.sample() != 1 && is_timed) {
    site.flags |= log.draw(site);
    is_timed = !(site.flags & log::site_flag::kUntimed);
  }
  if (session.is_debugging()) stacks::check_breakpoint(site);
  const uint64_t id = log.enter(site, now());
  if (session.is_debugging() && options().sync) session.tick();  // a kernel's fault may end the process
  return id;
}

void Enqueue::leave(uint64_t id, cl_int status, cl_event own) const {
  if (&log != ThreadLog::existing()) return;  // a callback has forked
  const Ticket ticket = log.leave(id, status);
  if (status != CL_SUCCESS) return;
  ensure_background_thread();
  watch(ticket, own);
  if (call.blocking) collect_after_wait(queue);
  if (log.session().is_debugging() && options().sync) queue->wait_unless_stalled(call.queue, call.waits != 0);
}

[[gnu::flatten]] void Enqueue::accepted(Enqueue command, Site site, uint32_t stack, uint64_t start,
                                        uint64_t end, cl_event own) {
  if (!command.queue) [[unlikely]] {
    command.queue = adopt_queue(command.cl, command.call.queue);
    command.is_timed &= command.queue && command.queue->timed;
  }
  command.complete(site, stack);
  ensure_background_thread();
  command.watch(command.log.call(site, start, end), own);
  if (command.call.blocking) collect_after_wait(command.queue);
}

void Enqueue::rejected(Enqueue command, uint64_t start, cl_int status) {
  Site site;
  command.complete(site, stacks::capture(command.log, command.caller));
  command.log.leave(command.log.enter(site, start), status);
}

void Enqueue::let_go(Enqueue command, Ticket ticket, cl_event own) {
  const KeepErrno keep_errno;
  if (ticket.id == 0) Session::count_dropped();
  if (own) command.cl.clReleaseEvent(own);
}

}  // namespace clprof::shim::opencl
