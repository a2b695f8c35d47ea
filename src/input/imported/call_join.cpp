#include "input/imported/call_join.hpp"

#include <utility>

namespace clprof::input {
namespace {

bool mentions(const std::string& name, std::string_view part) { return name.find(part) != std::string::npos; }

// Of a call that made no command.
Kind kind_of_call(const std::string& name) {
  if (mentions(name, "Synchronize") || name.ends_with("EventWait") || name.ends_with("QueueFinish"))
    return Kind::sync;
  if (mentions(name, "Alloc") || mentions(name, "Malloc") || mentions(name, "Free")) return Kind::allocation;
  return mentions(name, "ModuleLoad") || mentions(name, "LibraryLoad") ? Kind::build : Kind::other_call;
}

// A copy to pageable memory is over when its call returns, whatever that is named. SYCL only enqueues.
bool waits_for_copy(const std::string& name, const Work& work) {
  return is_copy(work.kind) && mentions(name, "Memcpy") && !mentions(name, "Enqueue") &&
         (!mentions(name, "Async") || work.to_memory == Memory::pageable);
}

// These two of ROCm's take the grid in threads, and Kineto writes what they were given.
void count_grid_in_threads(const std::string& call, Shape& shape) {
  if (call != "hipExtModuleLaunchKernel" && call != "hipHccModuleLaunchKernel") return;
  for (size_t axis = 0; axis < shape.global.size(); ++axis)
    shape.global[axis] /= std::max<uint64_t>(shape.block[axis], 1);
}

}  // namespace

void CallJoin::add(const PlacedCall& call) {
  has_calls_ |= call.correlation != 0;
  call.correlation != 0 ? calls_.add(call) : show_alone(call);
}

const CallJoin::Meaning& CallJoin::meaning_of(const PlacedCall& call) {
  const auto [entry, is_new] = meanings_.try_emplace(call.name);
  if (!is_new) return entry->second;
  const std::string& name = *call.name;
  const bool launches = (mentions(name, "Launch") && mentions(name, "Kernel")) || name == "cudaLaunch";
  const bool joins = mentions(name, "StreamWaitEvent") || name == "wait_event";
  return entry->second = {kind_of_call(name), launches                               ? Effect::launches
                                              : joins                                ? Effect::joins_streams
                                              : mentions(name, "Memcpy")             ? Effect::copies
                                              : mentions(name, "Memset")             ? Effect::fills
                                              : mentions(name, "GraphLaunch")        ? Effect::launches_graph
                                              : mentions(name, "StreamBeginCapture") ? Effect::begins_capture
                                              : mentions(name, "StreamEndCapture")   ? Effect::ends_capture
                                              : drains_device(name)                  ? Effect::drains_device
                                                                                     : Effect::none};
}

// An operator's arithmetic goes to its first command.
uint64_t CallJoin::take_flops(const PlacedCall& call) {
  const bool is_first =
      call.flops != 0 && std::exchange(counted_operation_[call.thread], call.operation) != call.operation;
  return is_first ? call.flops : 0;
}

void CallJoin::add_earlier(const PlacedCall& call) {
  if (std::exchange(earlier_call_, call.correlation) != call.correlation)
    note_capture(call, meaning_of(call).effect);
}

void CallJoin::note_capture(const PlacedCall& call, Effect effect) {
  switch (effect) {
    case Effect::launches:
      return captures_.add({.kernel = call.kernel ? assembly_.names().demangled(call.kernel) : nullptr,
                            .stack = call.stack,
                            .collective = call.collective,
                            .flops = take_flops(call)});
    case Effect::copies: return captures_.add({.kind = Kind::copy_d2d, .stack = call.stack});
    case Effect::fills: return captures_.add({.kind = Kind::fill, .stack = call.stack});
    case Effect::joins_streams: return captures_.join_streams();
    case Effect::begins_capture: return captures_.begin();
    case Effect::ends_capture: return captures_.end();
    default: return;
  }
}

// Of a call that made no command. A launch that is captured into a graph runs nothing, and a graph may be
// empty.
void CallJoin::expect_kernels(const PlacedCall& call, Effect effect) {
  if (call.has_failed && effect != Effect::ends_capture) return;
  note_capture(call, effect);
  switch (effect) {
    case Effect::launches: result_.queued_kernels += open_captures_ == 0; return;
    case Effect::launches_graph: ++empty_graph_launches_; return;
    case Effect::begins_capture: ++open_captures_; return;
    case Effect::ends_capture:
      // The capture may have begun before the recording did.
      open_captures_ != 0 ? --open_captures_ : result_.queued_kernels = 0;
      return;
    case Effect::drains_device: result_.lost_kernels += std::exchange(result_.queued_kernels, 0); return;
    default: return;
  }
}

void CallJoin::show_alone(const PlacedCall& call) {
  const auto [kind, effect] = meaning_of(call);
  has_waits_ |= effect == Effect::joins_streams;
  if (call.correlation != 0) expect_kernels(call, effect);
  // Most calls are too short to matter, and a site for each line that makes one would only take room.
  const bool matters = kind != Kind::other_call || call.end - call.start >= kLongCall;
  const HostCall shown{.site = &assembly_.site({.kind = kind,
                                                .call = call.name,
                                                .call_number = call.number,
                                                .stack = matters ? call.stack : nullptr}),
                       .thread = call.thread,
                       .start = call.start,
                       .end = call.end,
                       .id = call.correlation};
  assembly_.emit(shown);
  if (kind == Kind::sync && call.correlation != 0 && !call.has_failed) show_wait(shown, effect);
}

void CallJoin::show_wait(const HostCall& call, Effect effect) {
  if (named_wait_ != call.id) {
    awaited_.clear();
    effect == Effect::drains_device ? waits_.add_context(awaited_) : awaited_.push_back({});
  }
  waits_.show(Wait::By::call, call, awaited_);
}

void CallJoin::end_call() {
  collectives_.end_replay(std::exchange(kernels_of_call_, 0));
  if (call_ && !is_shown_) show_alone(*call_);
}

// Of several calls with one correlation, the first is the program's, and the others are inside it.
void CallJoin::advance(uint64_t correlation) {
  const auto take_uses = [this](uint64_t last) {
    uses_.drain_while([&](uint64_t next) { return next <= last; },
                      [this](const EventUse& use) { take(use); });
  };
  calls_.drain_while([&](uint64_t next) { return next <= correlation; },
                     [&](const PlacedCall& call) {
                       if (call_ && call_->correlation == call.correlation) {
                         result_.clashing_calls += call.start > call_->end;
                         return;
                       }
                       end_call();
                       call_ = call;
                       is_shown_ = false;
                       take_uses(call.correlation);
                     });
  take_uses(correlation);
}

// A file has a graph's commands in no order.
void CallJoin::end_replay() {
  if (replay_.empty()) return;
  std::span<const GraphNode> nodes;
  if (!is_replay_too_long_ && !captures_.is_empty()) {
    std::ranges::stable_sort(replay_, {}, &Work::start);
    std::vector<Replayed> commands;
    commands.reserve(replay_.size());
    for (const Work& work : replay_)
      commands.emplace_back(work.kind, assembly_.names().demangled(assembly_.text(work.symbol)));
    const CapturedGraphs::Description& description = captures_.describe(commands);
    // One with no times has no place in the order.
    if (replay_.back().start != kNoTime) nodes = description.nodes;
    const auto described = std::ranges::count_if(nodes, [](const GraphNode& each) { return each.stack; });
    result_.described += described;
    if (description.is_partial) result_.partly_described += described;
  }
  for (size_t at = 0; at < replay_.size(); ++at) take(replay_[at], nodes.empty() ? GraphNode() : nodes[at]);
  replay_.clear();
}

Joined CallJoin::run() {
  counted_operation_.clear();
  works_.drain([&](const Work& work) {
    constexpr size_t kMostInReplay = 1 << 17;
    if (call_ && call_->correlation != work.correlation) {
      end_replay();
      is_replay_too_long_ = false;
    }
    advance(work.correlation);
    if (!call_ || call_->correlation != work.correlation || work.kind == Kind::other ||
        meaning_of(*call_).effect != Effect::launches_graph)
      return take(work);
    ++result_.replayed;
    replay_.push_back(work);
    is_replay_too_long_ |= replay_.size() == kMostInReplay;
    if (is_replay_too_long_ || captures_.is_empty()) end_replay();
  });
  end_replay();
  advance(UINT64_MAX);
  end_call();
  // A driver queues about a thousand launches before it holds the host.
  constexpr uint64_t kMostQueued = 2048;
  if (!has_kernels_ || result_.queued_kernels > kMostQueued)
    result_.lost_kernels += std::exchange(result_.queued_kernels, 0);
  if (commands_ == 0) result_.lost_kernels += empty_graph_launches_;
  result_.lost_kernels -= std::min(result_.lost_kernels, uncorrelated_kernels_);
  result_.has_unknown_waits = has_waits_ && !knows_a_wait_;
  return result_;
}

void CallJoin::take(const EventUse& use) {
  constexpr size_t kMostWaits = 1024;
  using Type = EventUse::Type;
  if (use.type == Type::host_awaits_event || use.type == Type::host_awaits_stream) {
    named_wait_ = use.correlation;
    awaited_.clear();
    return use.type == Type::host_awaits_event ? waits_.add_event(use.event, awaited_)
                                               : waits_.add_queue(use.stream, awaited_);
  }
  Stream& stream = streams_[use.stream];
  if (use.type == Type::record) {
    waits_.record_event(use.event, use.stream);
    return before_event_.set(use.event, stream.last);
  }
  waits_.await_event(use.event, use.stream);
  const Dependency::Side* const awaited = before_event_.find(use.event);
  knows_a_wait_ |= awaited != nullptr;
  if (awaited && awaited->site && stream.awaited.size() < kMostWaits) stream.awaited.push_back(*awaited);
}

// Only the nodes of a graph can be alike in all of this.
bool CallJoin::is_repeat(const Work& work, const PlacedCall& call) {
  const auto facts = [](const Work& of) {
    return std::tie(of.correlation, of.start, of.end, of.device, of.stream, of.kind, of.symbol);
  };
  const bool is_same = work.start < work.end && facts(work) == facts(previous_);
  previous_ = work;
  return is_same && meaning_of(call).effect != Effect::launches_graph;
}

void CallJoin::take(const Work& work, const GraphNode& node) {
  const PlacedCall* const call = call_ && call_->correlation == work.correlation ? &*call_ : nullptr;
  if (call && is_repeat(work, *call)) return void(++result_.repeated_commands);
  if (work.kind == Kind::kernel) {
    has_kernels_ = true;
    kernels_of_call_ += call != nullptr;
    uncorrelated_kernels_ += work.correlation == 0;
    result_.lost_kernels += std::exchange(result_.queued_kernels, 0);
  }
  Site described{.kind = work.kind,
                 .queue = &assembly_.queue(work),
                 .symbol = assembly_.text(work.symbol),
                 .graph = work.graph,
                 .blocking = work.blocking || (call && waits_for_copy(*call->name, work)),
                 .static_shared = work.static_shared,
                 .registers = work.registers,
                 .from_memory = work.from_memory,
                 .to_memory = work.to_memory};
  Command command{.id = ++commands_, .shape = work.shape};
  if (call) {
    count_grid_in_threads(*call->name, command.shape);
    described.call = call->name;
    described.call_number = call->number;
    described.stack = node.stack ? node.stack : call->stack;
    described.launch_stack = node.stack ? call->stack : nullptr;
    described.flops = node.stack ? node.flops : take_flops(*call);
    command.launch = command.call_id = call->correlation;
    command.call_start = call->start;
    command.call_end = call->end;
    command.ranges = call->ranges;
    command.thread = call->thread;
  }
  command.is_from_before = has_calls_ && !call_ && work.correlation != 0;
  result_.commands_without_call += !call && work.kind != Kind::migrate;
  command.site = &assembly_.site(described);
  // The nodes of a graph share their launch.
  if (call && !std::exchange(is_shown_, true)) {
    described.stack = call->stack;
    described.launch_stack = nullptr;
    described.flops = 0;
    const HostCall launch{.site = node.stack ? &assembly_.site(described) : command.site,
                          .call_id = command.call_id,
                          .thread = call->thread,
                          .start = call->start,
                          .end = call->end,
                          .id = command.launch};
    assembly_.emit(launch);
    waits_.launched(launch, work.stream);
  }
  if (work.start == kNoTime) {
    command.status = Status::invalid;
    return show(command, work, call);
  }
  command.start = assembly_.on_axis(work.start);
  command.duration = work.end - work.start;
  show(command, work, call);
  follow_stream(command);
}

void CallJoin::follow_stream(const Command& command) {
  Stream& stream = streams_[command.queue().number];
  const Dependency::Side own{command.site, command.start, command.end(), 0, command.call_start};
  for (const Dependency::Side& awaited : stream.awaited) {
    if (awaited.site->queue != command.site->queue && awaited.end <= own.start)
      assembly_.emit(Dependency{own, awaited, awaited.end});
  }
  stream.awaited.clear();
  if (own.end >= stream.last.end) stream.last = own;
}

void CallJoin::show(const Command& command, const Work& work, const PlacedCall* call) {
  if (!command.site->communicates) return assembly_.emit(command);
  if (!call) return collectives_.add_launched({command, work.collective});
  if (meaning_of(*call).effect == Effect::launches_graph) {
    // A capture describes only NCCL's kernels, and a replay is matched to it by their number.
    if (!is_nccl_kernel(*command.site->name)) return assembly_.emit(command);
    return collectives_.add_replayed({command, work.collective, call->step});
  }
  const bool call_tells_more = work.collective.ranks == 0 && !work.collective.is_hccl && call->collective;
  collectives_.add_launched({command, call_tells_more ? *call->collective : work.collective, call->step});
}

}  // namespace clprof::input
