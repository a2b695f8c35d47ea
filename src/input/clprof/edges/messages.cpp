#include "input/clprof/edges/messages.hpp"

#include <utility>

namespace clprof::input {
namespace {

using log::RequestChange;

// Only a receive has a status that tells anything.
void fill_wildcards(Message& message, const log::RequestRecord& status) {
  if (message.kind != log::MessageKind::receive && message.kind != log::MessageKind::probe) return;
  if (message.peer == log::kAnyOrUnknown) message.peer = status.source;
  if (message.tag == log::kAnyOrUnknown) message.tag = status.tag;
}

}  // namespace

void Messages::record(const log::Entry& entry) {
  if (entry.tag != log::Tag::message && entry.tag != log::Tag::request) return;
  const Time time = definitions_.process().start + definitions_.since_start(entry.start);
  if (const auto message = entry.as<log::MessageRecord>()) begin(*message, entry.thread, time);
  if (const auto request = entry.as<log::RequestRecord>()) change(*request, entry.thread, time);
}

void Messages::begin(const log::MessageRecord& record, uint32_t thread, Time time) {
  Message message{.process = &definitions_.process(),
                  .communicator = record.communicator,
                  .number = record.number,
                  .begun_in = record.call,
                  .start = time,
                  .rank = record.rank,
                  .peer = record.peer,
                  .tag = record.tag,
                  .thread = thread,
                  .kind = record.kind};
  if (record.request == 0) {
    // It ends with its call, or is a probe that does not block.
    message.ended_in = record.call;
    if (record.call == 0) message.end = time;
    hold(thread, message);
  } else if (!record.is_persistent) {
    start(record.request, message);
  } else if (persistent_.size() < kMostOpen) {
    persistent_[record.request] = message;
  }
}

void Messages::start(uint64_t request, const Message& message) {
  open_.size() < kMostOpen ? void(open_.emplace(request, message)) : visitor_.message(message);
}

void Messages::change(const log::RequestRecord& record, uint32_t thread, Time time) {
  if (record.request == 0) {
    if (std::vector<Message>& latest = ending_[thread]; !latest.empty())
      fill_wildcards(latest.back(), record);
    return;
  }
  if (record.change == RequestChange::started) {
    const auto found = persistent_.find(record.request);
    if (found == persistent_.end()) return;
    found->second.start = time;
    found->second.thread = thread;
    return start(record.request, found->second);
  }
  if (record.change == RequestChange::freed) persistent_.erase(record.request);
  // MPI_Isendrecv begins two messages at once.
  std::optional<Time> began;
  for (auto each = open_.lower_bound(record.request);
       each != open_.end() && each->first == record.request &&
       each->second.start == began.value_or(each->second.start);
       each = open_.erase(each)) {
    Message& message = each->second;
    began = message.start;
    if (record.change == RequestChange::freed) visitor_.message(message);
    if (record.change != RequestChange::completed) continue;
    fill_wildcards(message, record);
    message.ended_in = record.call;
    message.end = std::max(time, message.start);
    hold(thread, message);
  }
}

void Messages::hold(uint32_t thread, const Message& message) {
  std::vector<Message>& latest = ending_[thread];
  if (!latest.empty() &&
      (latest[0].ended_in != message.ended_in || message.ended_in == 0 || latest.size() == kMostOpen)) {
    for (const Message& each : latest) visitor_.message(each);
    latest.clear();
  }
  latest.push_back(message);
}

void Messages::end_call(const HostCall& call) {
  std::vector<Message>& latest = ending_[call.thread];
  for (Message& message : latest) {
    if (message.begun_in == call.id) message.start = call.start;
    if (message.ended_in == call.id) {
      message.end = std::max(call.end, message.start);
      message.waited_from = call.start;
    }
    if (message.begun_in != call.id || call.error == 0) visitor_.message(message);
  }
  latest.clear();
}

void Messages::finish() {
  for (const auto& [thread, latest] : std::exchange(ending_, {})) {
    for (const Message& message : latest) visitor_.message(message);
  }
  for (const auto& [request, message] : std::exchange(open_, {})) visitor_.message(message);
}

}  // namespace clprof::input
