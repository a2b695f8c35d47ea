#pragma once

#include "input/clprof/definitions.hpp"

namespace clprof::input {

// Follows MPI's requests through a log, and shows each message with the calls that began and ended it.
class Messages {
 public:
  // Past so many requests that are open at once, a message is shown at its start, with no end.
  static constexpr size_t kMostOpen = 1 << 16;

  Messages(LogDefinitions& definitions, Visitor& visitor) : definitions_(definitions), visitor_(visitor) {}

  // These take all of the log, in its order.
  void record(const log::Entry& entry);
  void host_call(const HostCall& call) {
    if (call.site->kind == Kind::communication) end_call(call);
  }
  void finish();

 private:
  void begin(const log::MessageRecord& record, uint32_t thread, Time time);
  void start(uint64_t request, const Message& message);
  void change(const log::RequestRecord& record, uint32_t thread, Time time);
  void hold(uint32_t thread, const Message& message);
  void end_call(const HostCall& call);

  LogDefinitions& definitions_;
  Visitor& visitor_;
  // By request. MPI may give one handle to several, which then end in the order that they began.
  std::multimap<uint64_t, Message> open_;
  std::map<uint64_t, Message> persistent_;
  // By thread: those of its latest call, whose end, source or tag may be still to come.
  std::map<uint32_t, std::vector<Message>> ending_;
};

}  // namespace clprof::input
