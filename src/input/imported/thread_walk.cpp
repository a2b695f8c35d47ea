#include "input/imported/thread_walk.hpp"

#include <algorithm>

#include "input/imported/torch_names.hpp"
#include "symbols/attribution.hpp"

namespace clprof::input {
namespace {

using Role = Span::Role;

// Past so many open on a thread, further ones hold no commands.
constexpr size_t kMostOpen = 1024;

}  // namespace

ThreadWalk::Thread& ThreadWalk::thread(uint32_t id) {
  const auto [entry, is_new] = threads_.try_emplace(id);
  Thread& thread = entry->second;
  if (is_new) {
    thread.id = id;
    thread.sample = {.start = resumed_, .thread = id};
  }
  return thread;
}

void ThreadWalk::add(Span span) {
  span.start = assembly_.on_axis(span.start);
  span.end = assembly_.on_axis(span.end);
  Thread& own = thread(span.thread);
  close_until(own, span.start, span.end);
  if (span.is_python() || (span.stack != 0 && span.role != Role::step)) {
    own.python.open(span, frames_);
    note_change(own, span.start);
  }
  switch (span.role) {
    case Role::step:
    case Role::range:
    case Role::mark: return of_ == Of::run ? open_range(own, span) : void();
    case Role::operation:
    case Role::backward_node: return open_operation(own, span);
    case Role::communication:
    case Role::call: return place(own, span);
    default: return;
  }
}

// Times may be whole microseconds, so what ends at `start` still holds a span that takes no time.
void ThreadWalk::close_until(Thread& thread, Time start, Time end) {
  const auto is_over = [&](Time time) { return time <= start && time < end; };
  while (!thread.operations.empty() && is_over(thread.operations.back().span.end))
    thread.operations.pop_back();
  while (true) {
    const Time of_range = thread.range_ends.empty() ? kNoTime : thread.range_ends.begin()->first;
    const Time next = std::min(of_range, thread.python.next_end());
    if (!is_over(next)) return;
    if (next == of_range) {
      ranges_.close(thread.id, thread.range_ends.extract(thread.range_ends.begin()).value().second);
    } else {
      thread.python.close();
    }
    note_change(thread, next);
  }
}

// Helper threads mostly sleep, and the trace does not say when.
void ThreadWalk::note_change(Thread& thread, Time time) {
  Process& process = assembly_.process();
  if (of_ != Of::run) return;
  if (thread.id != process.pid && !process.calling_threads.contains(thread.id)) return;
  HostSample& sample = thread.sample;
  const Frame* const innermost = thread.python.functions();
  const std::string* const ranges = ranges_.path(thread.id, 0);
  if (sample.stack && sample.stack->innermost == innermost && sample.ranges == ranges) return;
  if (!sample.stack) sample.stack = &assembly_.host_stack(nullptr);
  sample.still_until = sample.end = time;
  if (sample.start < time) assembly_.emit(sample);
  sample = {.stack = &assembly_.host_stack(innermost), .ranges = ranges, .start = time, .thread = thread.id};
  process.is_traced = true;
}

void ThreadWalk::pause(Time from, Time until) {
  end_samples(from);
  allocations_.forget_tensors(until);
  resumed_ = until;
  for (auto& [id, thread] : threads_) thread.sample = {.start = until, .thread = id};
}

void ThreadWalk::finish() {
  const Time end = assembly_.on_axis(kNoTime);
  allocations_.finish(end);
  end_samples(end);
}

void ThreadWalk::end_samples(Time end) {
  for (auto& [id, thread] : threads_) {
    close_until(thread, end, kNoTime);
    HostSample& last = thread.sample;
    last.still_until = last.end = end;
    last.is_last = true;
    if (last.stack) assembly_.emit(last);
  }
}

// A step's name has its number, so in the commands' ranges it would split every row.
void ThreadWalk::open_range(Thread& thread, const Span& span) {
  const std::string* const name = assembly_.text(span.name);
  const Site& site =
      assembly_.site({.kind = span.role == Role::mark ? Kind::mark : Kind::range,
                      .call = assembly_.text(span.detail),
                      .symbol = name,
                      .stack = span.role == Role::range ? thread.python.functions() : nullptr});
  assembly_.emit(HostCall{.site = &site, .thread = thread.id, .start = span.start, .end = span.end});
  if (span.role == Role::step) {
    step_ = name;
    assembly_.process().step_ranges = std::string(kStepPrefix) + "*";
  }
  if (span.role != Role::range || thread.range_ends.size() == kMostOpen) return;
  thread.range_ends.emplace(span.end, ++last_id_);
  ranges_.open(thread.id, last_id_, site.name);
  note_change(thread, span.start);
}

void ThreadWalk::open_operation(Thread& thread, Span span) {
  std::vector<Operation>& open = thread.operations;
  if (open.size() == kMostOpen) return;
  if (!open.empty()) span.end = std::min(span.end, open.back().span.end);
  // The node's own call, inside its evaluation. In torch_npu's traces, only it has the sequence number.
  if (!open.empty() && open.back().span.role == Role::backward_node && open.back().span.name == span.name) {
    Operation& node = open.back();
    if (node.span.link != 0 || span.link == 0) return;
    node.span.link = span.link;
    node.span.number = span.number;
    return find_forward(thread, node);
  }
  Operation operation{span, ++last_id_};
  operation.recomputes = span.role == Role::operation && recomputes(thread, span);
  if (span.role == Role::backward_node) {
    find_forward(thread, operation);
  } else if (span.link != 0) {
    // Operators bear the number of the next node, so the last to have it is the one that made that node.
    constexpr size_t kMostForwardThreads = 256;
    forwards_.set({thread.id, span.link}, {stack_below_operators(thread, span.start), span.start});
    if (std::ranges::count(forward_threads_, thread.id) == 0 && forward_threads_.size() < kMostForwardThreads)
      forward_threads_.push_back(thread.id);
  }
  open.push_back(operation);
}

// Traces seldom have the Python calls of autograd's threads. But one of PyTorch's own operators has a
// sequence number only while gradients are enabled, which in a backward pass is so for a checkpoint, or else
// all along.
bool ThreadWalk::recomputes(Thread& thread, const Span& span) {
  const bool builds_graph = span.link != 0 && assembly_.text(span.name)->starts_with("aten::");
  if (thread.operations.empty()) {
    if (span.link != 0) last_forward_id_ = last_id_;
    return false;
  }
  const Operation& outer = thread.operations.back();
  if (outer.span.role != Role::backward_node) return outer.recomputes;
  if (thread.first_node <= last_forward_id_) {
    thread.first_node = outer.id;
    thread.pass_builds_graph = false;
  }
  if (thread.first_node == outer.id) thread.pass_builds_graph |= builds_graph;
  return builds_graph && !thread.pass_builds_graph;
}

void ThreadWalk::find_forward(Thread& thread, Operation& node) {
  const auto known = thread_of_forward_id_.find(node.span.number);
  const Forward* latest = nullptr;
  uint32_t its_thread = 0, candidates = 0;
  for (const uint32_t id : forward_threads_) {
    const Forward* const forward = known == thread_of_forward_id_.end() || known->second == id
                                       ? forwards_.find({id, node.span.link})
                                       : nullptr;
    candidates += forward != nullptr;
    if (forward && (!latest || forward->start > latest->start))
      std::tie(latest, its_thread) = std::pair(forward, id);
  }
  if (candidates == 1 && node.span.number != 0) thread_of_forward_id_[node.span.number] = its_thread;
  if (latest && its_thread != thread.id) thread.works_for = its_thread;
  if (thread.works_for == 0 && thread.id != assembly_.process().pid)
    thread.works_for = assembly_.process().pid;
  node.base = latest && latest->stack ? latest->stack : callers_stack(thread, node.span.start);
}

const Frame* ThreadWalk::callers_stack(Thread& thread, Time now) {
  if (thread.works_for == 0) return thread.python.with_modules();
  Thread& caller = this->thread(thread.works_for);
  close_until(caller, now, now);
  return caller.python.with_modules();
}

const Frame* ThreadWalk::stack_below_operators(Thread& thread, Time now) {
  const auto node = std::find_if(thread.operations.rbegin(), thread.operations.rend(),
                                 [](const Operation& each) { return each.span.role == Role::backward_node; });
  const bool is_in_node = node != thread.operations.rend();
  if (!is_in_node && thread.works_for == 0) return thread.python.with_modules();
  static const std::string kBackward = "backward";
  const Frame* const turn = assembly_.frame({.caller = is_in_node ? node->base : callers_stack(thread, now),
                                             .kind = FrameKind::backward,
                                             .function = &kBackward,
                                             .thread = thread.works_for});
  return thread.python.since(is_in_node ? node->span.start : 0, turn, frames_);
}

void ThreadWalk::place(Thread& thread, const Span& span) {
  callers_stack(thread, span.start);
  PlacedCall call{.correlation = span.link,
                  .start = span.start,
                  .end = span.end,
                  .name = assembly_.text(span.name),
                  .kernel = span.detail != 0 ? assembly_.text(span.detail) : nullptr,
                  .stack = stack_below_operators(thread, span.start),
                  .ranges = ranges_.path(thread.id, thread.works_for),
                  .step = step_,
                  .collective = collectives_.around(thread.id, span.start, span.end),
                  .thread = thread.id,
                  .number = span.number,
                  .has_failed = span.has_failed};
  if (span.role == Role::communication) {
    return assembly_.emit(HostCall{
        .site = &assembly_.site(
            {.kind = Kind::communication, .call = call.name, .symbol = call.name, .stack = call.stack}),
        .thread = thread.id,
        .start = span.start,
        .end = span.end});
  }
  enter_operators(thread, call);
  of_ == Of::run ? join_.add(call) : join_.add_earlier(call);
}

void ThreadWalk::add(CollectiveCall call) {
  call.start = assembly_.on_axis(call.start);
  call.end = assembly_.on_axis(call.end);
  collectives_.open(call);
}

void ThreadWalk::add(const MemoryEvent& event) {
  const Time time = assembly_.on_axis(event.time);
  const Device& device = assembly_.device(event.device);
  if (event.type == MemoryEvent::Type::release) {
    allocations_.release(time, event.address, event.kind == Memory::tensor);
  } else {
    PlacedCall call;
    if (event.thread != 0) {
      Thread& own = thread(event.thread);
      close_until(own, time, time);
      callers_stack(own, time);
      call.stack = stack_below_operators(own, time);
      enter_operators(own, call);
    }
    const Site& site = assembly_.site(
        {.kind = Kind::allocation, .to_memory = event.kind, .allocates_on = &device, .stack = call.stack});
    event.type == MemoryEvent::Type::failure
        ? allocations_.fail(time, site, device, event.bytes, kCudaOutOfMemory)
        : allocations_.allocate(time, event.address, site, event.bytes);
  }
  if (event.allocated >= 0) allocations_.set_allocated(time, &device, event.allocated);
  if (event.reserved >= 0) allocations_.set_reserved(time, &device, event.reserved);
}

void ThreadWalk::enter_operators(const Thread& thread, PlacedCall& call) {
  std::array<const Span*, 4> shown{};
  auto& [node, region, outermost, innermost] = shown;
  for (auto open = thread.operations.rbegin(); open != thread.operations.rend() && !node; ++open) {
    if (open->span.role == Role::backward_node) {
      node = &open->span;
      continue;
    }
    if (!innermost) innermost = &open->span;
    if (!region)
      (assembly_.text(open->span.name)->starts_with(log::kRegionPrefix) ? region : outermost) = &open->span;
    if (call.flops == 0 &&
        (innermost == &open->span || log::may_have_outer_flops(*assembly_.text(innermost->name))))
      std::tie(call.flops, call.operation) = std::pair(open->span.flops, open->id);
  }
  if (node && outermost && !log::is_custom_operator(*assembly_.text(outermost->name))) outermost = nullptr;
  for (const Span* each : shown) {
    if (!each) continue;
    const std::string* const name = each == node && thread.operations.back().recomputes
                                        ? &symbols::recomputation()
                                        : assembly_.text(each->name);
    const bool repeats =
        call.stack && call.stack->kind == FrameKind::operation && call.stack->function == name;
    call.stack = assembly_.frame(
        {.caller = repeats ? call.stack->caller : call.stack,
         .kind = FrameKind::operation,
         .function = name,
         .shapes = each == innermost && each->detail != 0 ? assembly_.text(each->detail) : nullptr});
  }
}

}  // namespace clprof::input
