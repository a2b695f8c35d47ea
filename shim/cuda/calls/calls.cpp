#include "cuda/calls/calls.hpp"

#include <set>

#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/thread_log.hpp"
#include "cuda/calls/call_table.hpp"
#include "cuda/calls/correlation.hpp"
#include "cuda/calls/graphs.hpp"
#include "cuda/calls/polls.hpp"
#include "cuda/devices.hpp"
#include "cuda/memory/allocations.hpp"
#include "cuda/recorder.hpp"
#include "launch/launch.hpp"
#include "nvtx/transfers.hpp"
#include "stacks/capture.hpp"

namespace clprof::shim::cuda {
namespace {

// CUPTI's own slot for carrying data from entry to exit is left to the program's client.
struct OpenCall {
  CUpti_CallbackId callback = 0;
  uint32_t correlation = 0;
  uint64_t id = 0;  // zero if it is not in the log
  uint32_t stack = 0;
  uint32_t allocating_site = 0;
  bool makes_no_command = false;
};
struct OpenCalls {
  std::array<OpenCall, 8> calls{};
  size_t depth = 0;
};
OpenCalls& open_calls() { return PerThread<OpenCalls>::get(); }

constinit std::atomic<uint64_t> latest_launch_id = 0;

// Work sent to a stream under capture becomes a graph's node, and does not run. We know the streams where a
// capture began; on those that joined it later, the creation of the node tells.
CLPROF_PER_PROCESS std::atomic<size_t> captures = 0;
CLPROF_PER_PROCESS Lazy<Guarded<std::set<const void*>>> capturing;

const void* stream_key(const CallInfo& info, CUstream stream) {
  const bool is_own = stream == CU_STREAM_PER_THREAD || (!stream && info.per_thread);
  return is_own ? static_cast<const void*>(&open_calls()) : stream;
}

[[gnu::noinline]] bool began_capture(const CallInfo& info, CUstream stream) {
  auto& [mutex, streams] = capturing.get();
  const std::lock_guard lock(mutex);
  return streams.contains(stream_key(info, stream));
}

bool is_captured(const CallInfo& info, CUstream stream) {
  return captures.load(std::memory_order_relaxed) != 0 && began_capture(info, stream);
}

void set_captured(const CallInfo& info, CUstream stream, bool captured) {
  auto& [mutex, streams] = capturing.get();
  const std::lock_guard lock(mutex);
  captured ? void(streams.insert(stream_key(info, stream))) : void(streams.erase(stream_key(info, stream)));
  captures = streams.size();
}

CallFacts facts_of(const CallInfo& info, const CUpti_CallbackData& call) {
  CallFacts facts;
  if (info.read && call.functionParams) info.read(call.functionParams, facts);
  return facts;
}

CUresult result_of(const CUpti_CallbackData& call) {
  return call.functionReturnValue ? *static_cast<const CUresult*>(call.functionReturnValue) : CUDA_SUCCESS;
}

// Events and polls are records, not calls. Their time puts them in order with other threads' launches.
void log_ordering(const Cupti& cupti, const CallInfo& info, const CUpti_CallbackData& call) {
  ThreadLog* const log = has_seen_launches() ? ThreadLog::recording() : nullptr;
  if (!log) return;
  const CallFacts facts = facts_of(info, call);
  const auto event = reinterpret_cast<uintptr_t>(facts.event);
  // Under capture these only shape the graph.
  const uint32_t queue = !facts.has_stream || is_captured(info, facts.stream)
                             ? 0
                             : queue_in_log(log->session(), cupti, call, facts.stream, info.per_thread);
  if (info.role == Role::poll) return log_successful_poll(*log, event, queue);
  note_new_work(info.role == Role::record_event ? event : queue, call.correlationId);
  log->advance_time();
  if (info.role == Role::record_event) return log->write(log::EventRecord{event, queue});
  if (queue != 0) log->write(log::WaitRecord{.queue = queue, .event = event});
}

// CUPTI may be flushed from a call's callback, but not from that of the context's end.
void before_context_ends() {
  const OwnTime own_time("clprof: collecting a context's times");
  flush_records();
}

[[gnu::noinline]] void control(const Cupti& cupti, const CallInfo& info, const CUpti_CallbackData& call) {
  const CUresult result = result_of(call);
  if (!info.is_followed_in_pauses()) {
    if (result == CUDA_SUCCESS) log_ordering(cupti, info, call);
  } else if (info.role == Role::begin_capture) {
    // Up to CUPTI 13.0, the id of cuStreamBeginCaptureToCig was that of a function with other parameters.
    const bool is_other =
        call.functionName && std::string_view(call.functionName).starts_with("cuStreamCreate");
    if (result != CUDA_SUCCESS || is_other) return;
    if (!is_capturing()) nvtx::forget_transfers();
    set_captured(info, facts_of(info, call).stream, true);
  } else if (info.role == Role::end_capture) {
    if (result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
      set_captured(info, facts_of(info, call).stream, false);
  } else if (Session* const session = info.role != Role::end_context ? Session::get() : nullptr) {
    window::follow_program(*session, info.role == Role::start_profiler);
  }
}

// Any launch may block, when the stream's queue is full, so all are logged on entry.
void enter(const Cupti& cupti, const CallInfo& info, OpenCall& open, const CUpti_CallbackData& call) {
  const bool is_command = log::is_command(info.kind);
  ThreadLog* const log = ThreadLog::recording();
  const CallFacts facts = facts_of(info, call);
  const uint64_t command_id = is_command ? call_id(call.correlationId) : 0;
  if (is_command) {
    latest_launch_id.store(command_id, std::memory_order_relaxed);
    skipped_calls.set(call.correlationId, !log);
    open.makes_no_command =
        facts.is_empty || is_captured(info, facts.stream) || (facts.graph && makes_no_commands(facts.graph));
  }
  if (!log) return;
  ensure_background_thread();
  log->prefetch_expected_site();
  const bool has_queue = is_command || (facts.has_stream && info.kind == Kind::sync);
  const char* const name = info.kind == Kind::kernel ? log->name(call.symbolName) : info.name;
  open.stack = stacks::capture(*log, nullptr, {name ? name : info.function, is_command});
  Site site{.call = info.function,
            .name = name,
            .queue = has_queue ? queue_in_log(log->session(), cupti, call, facts.stream, info.per_thread) : 0,
            .api = log::Api::cuda,
            .kind = info.kind,
            .flags = static_cast<uint16_t>((is_command ? log::site_flag::kReportedByDriver : 0) |
                                           (info.blocks ? log::site_flag::kBlocking : 0)),
            .shape = facts.shape,
            .call_number = open.callback,
            .stack = open.stack};
  // Under capture, these only add nodes to the graph.
  if (info.read_memory && call.functionParams && log->session().records_memory() &&
      !(facts.has_stream && is_captured(info, facts.stream))) {
    describe_allocation(cupti, info, call, facts, log->session(), site);
    before_memory_call(info, call.functionParams);
  }
  if (is_command) {
    note_new_work(site.queue, call.correlationId);
    const auto log_call = [&] { return log->enter(site, now(), command_id); };
    open.id = open.makes_no_command ? log_call() : launch::before(*log, site, log_call);
    if (open.id == 0) skipped_calls.set(call.correlationId, true);
  } else {
    open.id = log->enter(site, now());
    if (site.device != 0) open.allocating_site = log->entered_site();
    if (facts.event) log->write(log::AwaitedRecord{.event = reinterpret_cast<uintptr_t>(facts.event)});
  }
}

CUpti_GraphData graph_data(const CUpti_ResourceData& resource) {
  CUpti_GraphData data{};  // only these are in every release's struct
  if (resource.resourceDescriptor)
    std::memcpy(&data, resource.resourceDescriptor, offsetof(CUpti_GraphData, dependency));
  return data;
}

// No call is logged before a delayed start. The node is still noted, for the replays that come after it.
void note_captured(const Cupti& cupti, const CUpti_GraphData& created) {
  uint32_t stack = 0;
  if (open_calls().depth != 0) {
    // A graph's launch may make nodes of its own while another thread captures.
    OpenCall& open = open_calls().calls[open_calls().depth - 1];
    const CallInfo& info = call_table()[open.callback];
    if (info.is_graph_launch || !log::is_command(info.kind)) return;
    open.makes_no_command = true;
    stack = open.stack;
  }
  if (ThreadLog* const log = stack == 0 ? ThreadLog::current() : nullptr)
    stack = stacks::capture(*log, nullptr);
  const bool is_kernel = created.nodeType == CU_GRAPH_NODE_TYPE_KERNEL;
  note_node(cupti, created.node, stack, is_kernel ? nvtx::take_transfer() : std::nullopt);
}

// Errors that a kernel causes by running, not those for which the driver refuses it.
bool is_fault(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
         result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

// Under CLPROF_SYNC a launch returns its own kernel's fault. Every later call repeats the error.
bool is_first_fault() {
  static constinit std::atomic<bool> has_faulted = false;
  return !has_faulted.exchange(true);
}

void leave(const CallInfo& info, const OpenCall& open, const CUpti_CallbackData& call) {
  const bool is_command = log::is_command(info.kind);
  const CUresult result = result_of(call);
  const int32_t error = result != CUDA_SUCCESS                ? result
                        : is_command && open.makes_no_command ? log::kNoCommand
                                                              : 0;
  if (ThreadLog* const log = open.id != 0 ? ThreadLog::current() : nullptr) {
    const bool has_failed =
        is_command && is_fault(result) && launch::is_synchronous(*log) && is_first_fault();
    const Ticket ticket = log->leave(open.id, has_failed ? 0 : error);
    if (info.read_memory && call.functionParams && error == 0)
      after_memory_call(info, call.functionParams, *log, open.allocating_site, ticket.logged_at);
    if (has_failed) {
      skipped_calls.set(call.correlationId, true);
      log->fail(ticket, result);
    } else if (is_command && error == 0) {
      launch::after(*log, [] { flush_records(); });  // a later fault would zero its times
    }
  } else if (Session* const session = Session::existing(); session && is_command && error == 0) {
    if (session->file().intake() >= log::LogFile::Intake::paused) Session::count_dropped();
  }
  if (info.instantiates && result == CUDA_SUCCESS && call.functionParams) {
    const auto& made = *static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams);
    note_instance(*made.phGraphExec, made.hGraph);  // every form begins with these two
  }
  // The background thread has gone, but the host's own exit handlers may still do work.
  if (is_exiting() && (info.kind == Kind::sync || info.blocks) && result == CUDA_SUCCESS) flush_records();
}

}  // namespace

void on_driver_call(const Cupti& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const auto table = call_table();
  if (id >= table.size() || !table[id].function) return;
  const CallInfo& info = table[id];
  const bool is_entry = call.callbackSite == CUPTI_API_ENTER;
  if (info.role != Role::record) {
    if (!is_entry) return control(cupti, info, call);
    if (info.role == Role::end_context) before_context_ends();
    return;
  }
  auto& [calls, depth] = open_calls();
  if (is_entry) {
    if (depth == calls.size()) depth = 0;  // their exits were missed, while callbacks were off
    enter(cupti, info, calls[depth++] = {id, call.correlationId}, call);
  } else {
    for (size_t at = depth; at-- > 0;) {
      if (calls[at].callback != id || calls[at].correlation != call.correlationId) continue;
      depth = at;
      return leave(info, OpenCall(calls[at]), call);
    }
  }
}

void on_resource(const Cupti& cupti, CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  switch (id) {
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED: return note_context(resource.context);
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
      end_memory_of(resource.context);
      return forget_context(resource.context);
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING: return forget_stream(resource.resourceHandle.stream);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
      if (captures != 0) note_captured(cupti, graph_data(resource));
      return;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      return note_node_clone(cupti, graph_data(resource).originalNode, graph_data(resource).node);
    default: return;
  }
}

uint64_t latest_launch() { return latest_launch_id.load(std::memory_order_relaxed); }

bool is_capturing() { return captures != 0; }

}  // namespace clprof::shim::cuda
