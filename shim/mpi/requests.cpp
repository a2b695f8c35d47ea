#include "mpi/requests.hpp"

#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "mpi/communicators.hpp"

namespace clprof::shim::mpi {
namespace {

using log::MessageKind;
using log::RequestChange;

// Until a request may be for a message from anyone, no status has anything to add.
CLPROF_PER_PROCESS std::atomic<bool> has_wildcard_requests = false;

struct CallScratch {
  std::vector<Handle> requests;  // as they were: MPI clears those that it completes
  std::vector<uint64_t> statuses;
};

bool has_wildcard(const Library& mpi, const Call& call) {
  return call.function.has(Argument::source) && (call.number(Argument::source) == mpi.any_source ||
                                                 call.number(Argument::source_tag) == mpi.any_tag);
}

}  // namespace

void Traffic::before(Call& call) {
  const Function& function = call.function;
  if (function.is(kBlocks)) log_messages(call);
  if (!log_ || (!function.has(Argument::requests) && !function.has(Argument::statuses))) return;
  auto& [requests, statuses] = PerThread<CallScratch>::get();
  requests.clear();
  if (function.has(Argument::requests) && call.word(Argument::requests) != 0) {
    const int count = function.has(Argument::count) ? call.number(Argument::count) : 1;
    for (int i = 0; i < count; ++i) requests.push_back(mpi_.handle_at(call.word(Argument::requests), i));
  }
  if (!function.has(Argument::statuses) ||
      !(function.has(Argument::requests) ? has_wildcard_requests.load() : has_wildcard(mpi_, call)))
    return;
  if (Word& given = call.arguments[function.place_of(Argument::statuses)]; given == mpi_.no_status) {
    statuses.assign((requests.size() + 1) * mpi_.status_ints / 2 + 1, 0);
    given = reinterpret_cast<Word>(statuses.data());
  }
  reads_statuses_ = true;
}

void Traffic::after(const Call& call) const {
  const Function& function = call.function;
  if (function.has(Argument::is_done) && call.result(Argument::is_done) == 0) return;
  if (function.has(Argument::new_request) && has_wildcard(mpi_, call)) has_wildcard_requests = true;
  if (!function.is(kBlocks)) log_messages(call);
  if (log_ && function.has(Argument::requests)) return log_requests(call);
  if (reads_statuses_) log_request(call, 0, 0);
}

void Traffic::log_messages(const Call& call) const {
  const Function& function = call.function;
  const bool has_request = function.has(Argument::new_request);
  const auto add = [&](MessageKind kind, int32_t peer, int32_t tag) {
    log::MessageRecord message{.call = id_,
                               .request = has_request ? mpi_.handle_at(call.word(Argument::new_request)) : 0,
                               .kind = kind,
                               .peer = peer,
                               .tag = tag,
                               .is_persistent = function.is(kPersistent)};
    number_message(mpi_, call, message);
    write(message);
  };
  if (function.has(Argument::destination)) {
    add(function.is(kSynchronous) ? MessageKind::synchronous_send
        : function.is(kBuffered)  ? MessageKind::buffered_send
                                  : MessageKind::send,
        mpi_.common_rank(call.number(Argument::destination)), call.number(Argument::tag));
  }
  if (function.has(Argument::source)) {
    add(function.is(kLeavesMessage) ? MessageKind::probe : MessageKind::receive,
        mpi_.common_rank(call.number(Argument::source)), mpi_.common_tag(call.number(Argument::source_tag)));
  } else if (has_request && !function.has(Argument::destination)) {
    add(function.is(kCollective) ? MessageKind::collective : MessageKind::probed_receive, 0, 0);
  }
}

// A call that picks among its requests gives their statuses in the order of its picks.
void Traffic::log_requests(const Call& call) const {
  const Function& function = call.function;
  const std::vector<Handle>& requests = PerThread<CallScratch>::get().requests;
  const bool picks = function.has(Argument::done_indices);
  const int count = function.has(Argument::done_count) ? call.result(Argument::done_count)
                    : picks                            ? 1
                                                       : static_cast<int>(requests.size());
  for (int i = 0; i < count; ++i) {
    const auto index = static_cast<size_t>(picks ? call.result(Argument::done_indices, i) : i);
    if (index < requests.size() && requests[index] != mpi_.no_request) log_request(call, requests[index], i);
  }
}

void Traffic::log_request(const Call& call, Handle request, size_t status) const {
  const Function& function = call.function;
  log::RequestRecord record{.call = id_,
                            .request = request,
                            .change = function.is(kStartsRequests)    ? RequestChange::started
                                      : function.is(kCancelsRequests) ? RequestChange::cancelled
                                      : function.is(kFreesRequests)   ? RequestChange::freed
                                                                      : RequestChange::completed,
                            .source = log::kAnyOrUnknown,
                            .tag = log::kAnyOrUnknown};
  if (reads_statuses_) {
    const size_t source = status * mpi_.status_ints + mpi_.source_in_status;
    record.source = mpi_.common_rank(call.result(Argument::statuses, source));
    record.tag = mpi_.common_tag(call.result(Argument::statuses, source + 1));
  }
  write(record);
}

// A timed call has given the log its time.
void Traffic::write(const auto& record) const {
  if (!log_ || log_ != ThreadLog::existing()) return;
  if (id_ == 0) log_->advance_time();
  log_->write(record);
}

}  // namespace clprof::shim::mpi
