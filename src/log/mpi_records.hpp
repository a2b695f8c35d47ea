// Who sent to whom in MPI, and which requests a call waited for: what a replay of the job must match up.
#pragma once

#include "log/records.hpp"

namespace clprof::log {

// In place of a rank or a tag, whichever MPI it is.
inline constexpr int32_t kAnyOrUnknown = -1, kNoRank = -2;

enum class MessageKind : uint8_t {
  send,
  synchronous_send,
  buffered_send,
  receive,  // also a probe that takes its message
  probe,
  probed_receive,  // of the message that such a probe took
  collective,      // one that does not block
};

// One rank's end of a message. A blocking call has it before its start; any other, once it has returned.
struct MessageRecord {
  static constexpr Tag kTag = Tag::message;
  uint64_t call = 0;     // if it blocks
  uint64_t request = 0;  // MPI's handle, if it returns one
  MessageKind kind = MessageKind::send;
  uint64_t communicator = 0;  // the same at both ends
  int32_t rank = 0;           // these two are ranks in that communicator
  int32_t peer = 0;
  int32_t tag = 0;
  uint64_t number = 0;         // the same at both ends, from 1; zero if only their order tells
  bool is_persistent = false;  // it happens each time that the request is started

  void fields(auto&& field) {
    field(1, call);
    field(2, request);
    field(3, kind);
    field(4, communicator);
    field(5, rank);
    field(6, peer);
    field(7, tag);
    field(8, number);
    field(9, is_persistent);
  }
};

enum class RequestChange : uint8_t { completed, started, cancelled, freed };

// With no request, it gives the source and tag of the thread's last receive or probe.
struct RequestRecord {
  static constexpr Tag kTag = Tag::request;
  uint64_t call = 0;  // that waited for it; zero for a test
  uint64_t request = 0;
  RequestChange change = RequestChange::completed;
  int32_t source = 0;  // these two are from its status, which only a receive fills in
  int32_t tag = 0;

  void fields(auto&& field) {
    field(1, call);
    field(2, request);
    field(3, change);
    field(4, source);
    field(5, tag);
  }
};

}  // namespace clprof::log
