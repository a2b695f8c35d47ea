// Logs a call's messages, and what became of its requests.
#pragma once

#include "core/thread/thread_log.hpp"
#include "mpi/library.hpp"

namespace clprof::shim::mpi {

// `log` is null while we do not record, and then messages are only counted. `id` is that of a timed call.
class Traffic {
 public:
  Traffic(const Library& mpi, ThreadLog* log, uint64_t id) : mpi_(mpi), log_(log), id_(id) {}

  // It may give the call a status of ours to fill in, where the program wants none.
  void before(Call& call);
  // Only if the call has succeeded.
  void after(const Call& call) const;

 private:
  void log_messages(const Call& call) const;
  void log_requests(const Call& call) const;
  void log_request(const Call& call, Handle request, size_t status) const;
  void write(const auto& record) const;

  const Library& mpi_;
  ThreadLog* log_;
  uint64_t id_;
  bool reads_statuses_ = false;
};

}  // namespace clprof::shim::mpi
