#include "analysis/untimed_room.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace clprof::analysis {

using model::kNoTime;
using model::Time;

void Room::add(Time span) {
  if (span <= 0) return;
  Octave& octave = octaves_[static_cast<int>(std::bit_width(static_cast<uint64_t>(span)))];
  const auto length = static_cast<double>(span);
  octave = {octave.spans + 1, octave.time + length, std::max(octave.longest, length)};
}

// Of an octave that the cap cuts through, the spans are taken to be as unequal as they can be.
double Room::beyond(double cap) const {
  double sum = 0;
  for (const auto& [bits, octave] : octaves_) {
    if (cap <= std::ldexp(1, bits - 1)) {
      sum += octave.time - octave.spans * cap;
    } else if (cap < octave.longest) {
      sum += octave.time * (1 - cap / octave.longest);
    }
  }
  return sum;
}

void RoomFinder::untimed(const model::Command& command, Room& room) {
  constexpr size_t kMostWaiting = 1 << 18;
  const model::Queue& queue = command.queue();
  const bool blocks = command.site->holds_host() && command.call_end != kNoTime;
  QueueState& state = queues_[&queue];
  if (blocks && !queue.out_of_order) drained(queue, command.call_start, command.call_end);
  state.waiting.push_back({command.call_start, command.call_end, blocks ? command.call_end : kNoTime, &room});
  if (state.waiting.size() > kMostWaiting)
    settle(queue, state, state.waiting[kMostWaiting / 2].call_start, queue.process->end);
}

void RoomFinder::overwritten(const model::Queue& queue, Room& room) {
  const Time span = queue.process->detail_from - queue.process->start;
  room.add(span);
  queues_[&queue].room += static_cast<double>(span);
}

void RoomFinder::timed(const model::Command& command) {
  if (command.queue().out_of_order || command.call_start == kNoTime) return;
  QueueState& state = queues_[&command.queue()];
  settle(command.queue(), state, command.call_start, command.start);
  if (command.end() < state.last_end) return;
  state.last_call_end = command.call_end;
  state.last_end = command.end();
}

void RoomFinder::host_call(const model::HostCall& call) {
  if (call.site->kind == model::Kind::sync && call.site->queue && call.error == 0 && call.end != kNoTime)
    drained(*call.site->queue, call.start, call.end);
}

// The times of commands in between may be yet to come, so nothing is settled now.
void RoomFinder::drained(const model::Queue& queue, Time asked, Time answered) {
  std::deque<Waiting>& waiting = queues_[&queue].waiting;
  for (auto each = waiting.rbegin(); each != waiting.rend() && each->done_by == kNoTime; ++each) {
    if (each->call_end <= asked) each->done_by = answered;
  }
}

// Commands of an in-order queue that end by the same time share one span.
void RoomFinder::settle(const model::Queue& queue, QueueState& state, Time called_before, Time done_by) {
  std::set<const Room*> sharing;
  Time shared_end = kNoTime;
  for (; !state.waiting.empty() && state.waiting.front().call_end <= called_before;
       state.waiting.pop_front()) {
    const Waiting& each = state.waiting.front();
    const Time end = std::min(each.done_by, done_by);
    if (std::exchange(shared_end, end) != end || queue.out_of_order) sharing.clear();
    const bool follows_timed = state.last_call_end <= each.call_start;
    const Time span = std::max<Time>(end - std::max(each.call_start, follows_timed ? state.last_end : 0), 0);
    if (sharing.empty()) state.room += static_cast<double>(span);
    if (sharing.insert(each.room).second) each.room->add(span);
  }
}

void RoomFinder::finish() {
  for (auto& [queue, state] : queues_) settle(*queue, state, kNoTime, queue->process->end);
}

}  // namespace clprof::analysis
