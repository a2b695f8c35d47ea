#include "opencl/enqueue.hpp"

#include "core/lifecycle.hpp"
#include "core/options.hpp"
#include "stacks/breakpoint.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::opencl {

inline void Enqueue::complete_site(Site& site) {
  site.call = call_.call;
  site.stack = stacks::capture(*log_, call_.caller);
  site.queue = queue_ ? queue_->id_in_log() : 0;
  site.flags = (call_.blocking ? log::site_flag::kBlocking : 0) |
               (is_timed() ? 0 : log::site_flag::kUntimed) | (call_.waits != 0 ? log::site_flag::kWaits : 0);
}

inline void Enqueue::watch(Ticket ticket) {
  ensure_background_thread();
  if (ticket.id == 0) log_->session().count_dropped();
  cl_event event = call_.event ? *call_.event : own_event_;
  if (ticket.id == 0 || !queue_ || !is_timed() || !event) [[unlikely]] {
    const KeepErrno keep_errno;
    if (own_event_) cl_.clReleaseEvent(own_event_);
    return;
  }
  if (call_.event) {
    const KeepErrno keep_errno;
    cl_.clRetainEvent(event);
  }
  bool should_collect = false;
  guarded([&] { should_collect = queue_->pending.add(event, ticket); });
  if (should_collect) queue_->collect(Occasion::enqueue);
}

void Enqueue::begin(Site site) {
  complete_site(site);
  if (log_->session().sample() != 1 && is_timed()) {
    site.flags |= log_->draw(site);
    is_left_out_ = site.flags & log::site_flag::kUntimed;
  }
  if (log_->session().is_debugging()) stacks::check_breakpoint(site);
  id_ = log_->enter(site, now());
  if (log_->session().is_debugging() && options().sync)
    log_->session().tick();  // a kernel's fault may end the process
}

void Enqueue::returned(cl_int status) {
  if (log_ != ThreadLog::current()) return;  // a callback has forked
  const Ticket ticket = log_->leave(id_, status);
  if (status != CL_SUCCESS) return;
  watch(ticket);
  if (call_.blocking) collect_after_wait(queue_);
  if (log_->session().is_debugging() && options().sync) queue_->wait_unless_stalled(call_.queue);
}

[[gnu::flatten]] void Enqueue::accepted(Site& site) {
  if (log_ != ThreadLog::current()) return;
  if (!queue_) queue_ = adopt_queue(cl_, call_.queue);
  complete_site(site);
  watch(log_->call(site, start_, end_));
  if (call_.blocking) collect_after_wait(queue_);
}

void Enqueue::rejected(cl_int status) {
  if (log_ != ThreadLog::current()) return;
  Site site;
  complete_site(site);
  log_->leave(log_->enter(site, start_), status);
}

cl_int Enqueue::unrecorded(cl_int status) const {
  if (Session* const session = Session::existing(); session && status == CL_SUCCESS) session->count_dropped();
  return status;
}

}  // namespace clprof::shim::opencl
