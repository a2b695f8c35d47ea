#include "input/imported/call_join.hpp"

#include <utility>

namespace clprof::input {
namespace {

bool mentions(const std::string& name, std::string_view part) { return name.find(part) != std::string::npos; }

// Of a call that made no command.
Kind kind_of_call(const std::string& name) {
  if (mentions(name, "Synchronize")) return Kind::sync;
  if (mentions(name, "Alloc") || mentions(name, "Malloc") || mentions(name, "Free")) return Kind::allocation;
  return mentions(name, "ModuleLoad") || mentions(name, "LibraryLoad") ? Kind::build : Kind::other_call;
}

// A copy to pageable memory is over when its call returns, whatever that is named.
bool waits_for_copy(const std::string& name, const Work& work) {
  return is_copy(work.kind) && mentions(name, "Memcpy") &&
         (!mentions(name, "Async") || work.to_memory == Memory::pageable);
}

}  // namespace

void CallJoin::add(const PlacedCall& call) { call.correlation != 0 ? calls_.add(call) : show_alone(call); }

void CallJoin::show_alone(const PlacedCall& call) {
  const auto [entry, is_new] = kinds_.try_emplace(call.name);
  if (is_new) {
    entry->second = kind_of_call(*call.name);
    has_waits_ |= mentions(*call.name, "StreamWaitEvent");
  }
  // Most calls are too short to matter, and a site for each line that makes one would only take room.
  const bool matters = entry->second != Kind::other_call || call.end - call.start >= kLongCall;
  assembly_.emit(HostCall{.site = &assembly_.site({.kind = entry->second,
                                                   .call = call.name,
                                                   .call_number = call.number,
                                                   .stack = matters ? call.stack : nullptr}),
                          .thread = call.thread,
                          .start = call.start,
                          .end = call.end});
}

// Of several calls with one correlation, the first is the program's, and the others are inside it.
void CallJoin::advance(uint64_t correlation) {
  const auto is_due = [&](uint64_t next) { return next <= correlation; };
  uses_.drain_while(is_due, [&](const EventUse& use) { take(use); });
  calls_.drain_while(is_due, [&](const PlacedCall& call) {
    if (call_ && call_->correlation == call.correlation) return;
    if (call_ && !is_shown_) show_alone(*call_);
    call_ = call;
    is_shown_ = false;
  });
}

Joined CallJoin::run() {
  works_.drain([&](const Work& work) {
    advance(work.correlation);
    take(work);
  });
  advance(UINT64_MAX);
  if (call_ && !is_shown_) show_alone(*call_);
  result_.has_unknown_waits = has_waits_ && !knows_a_wait_;
  return result_;
}

void CallJoin::take(const EventUse& use) {
  constexpr size_t kMostWaits = 1024;
  Stream& stream = streams_[use.stream];
  if (!use.is_wait) return before_event_.set(use.event, stream.last);
  const Dependency::Side* const awaited = before_event_.find(use.event);
  knows_a_wait_ |= awaited != nullptr;
  if (awaited && awaited->site && stream.awaited.size() < kMostWaits) stream.awaited.push_back(*awaited);
}

void CallJoin::take(const Work& work) {
  const PlacedCall* const call = call_ && call_->correlation == work.correlation ? &*call_ : nullptr;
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
    described.call = call->name;
    described.call_number = call->number;
    described.stack = call->stack;
    if (call->flops != 0 &&
        std::exchange(counted_operation_[call->thread], call->operation) != call->operation)
      described.flops = call->flops;
    command.call_id = call->correlation;
    command.call_start = call->start;
    command.call_end = call->end;
    command.ranges = call->ranges;
    command.thread = call->thread;
  }
  result_.commands_without_call += !call && work.kind != Kind::migrate;
  command.site = &assembly_.site(described);
  // The nodes of a graph share their launch.
  if (call && !std::exchange(is_shown_, true))
    assembly_.emit(HostCall{.site = command.site,
                            .call_id = command.call_id,
                            .thread = call->thread,
                            .start = call->start,
                            .end = call->end});
  if (work.start == kNoTime) {
    command.status = Status::invalid;
    return assembly_.emit(command);
  }
  command.start = assembly_.on_axis(work.start);
  command.duration = work.end - work.start;
  assembly_.emit(command);
  follow_stream(command);
  if (command.site->communicates) show_collective(work, command, call);
}

void CallJoin::follow_stream(const Command& command) {
  Stream& stream = streams_[command.queue().number];
  const Dependency::Side own{command.site, command.start, command.end()};
  for (const Dependency::Side& awaited : stream.awaited) {
    if (awaited.site->queue != command.site->queue && awaited.end <= own.start)
      assembly_.emit(Dependency{own, awaited, awaited.end});
  }
  stream.awaited.clear();
  if (own.end >= stream.last.end) stream.last = own;
}

// All ranks of a group make its collectives in one order. Their traces may begin at different steps.
void CallJoin::show_collective(const Work& work, const Command& command, const PlacedCall* call) {
  Collective collective{.site = command.site,
                        .bytes = work.shape.bytes,
                        .ranks = work.ranks,
                        .thread = command.thread,
                        .start = command.start,
                        .end = command.end()};
  if (work.collective != 0) collective.operation = assembly_.text(work.collective);
  if (work.members != 0) {
    const std::hash<std::string> hash;
    collective.members = assembly_.text(work.members);
    collective.group = hash(*assembly_.text(work.group) + "\n" + *collective.members) | 1;
    const std::string& operation = *assembly_.text(work.collective);
    if (call && operation != "send" && operation != "recv" &&
        (!operation.empty() || !mentions(*command.site->name, "SendRecv")))
      collective.number =
          (call->step ? hash(*call->step) : 0) + ++collectives_[{collective.group, call->step}];
  }
  assembly_.emit(collective);
}

}  // namespace clprof::input
