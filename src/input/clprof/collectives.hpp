#pragma once

#include <map>

#include "input/uses_model.hpp"
#include "log/chunk_decoder.hpp"

namespace clprof::input {

// Ties a log's records of collectives to the MPI calls and NCCL kernels that they describe. Ids are the
// log's.
class Collectives {
 public:
  explicit Collectives(Visitor& visitor) : visitor_(visitor) {}

  void record(const log::Entry& entry);
  void host_call(uint64_t id, const HostCall& call) {
    if (!by_call_.empty() || !by_thread_.empty()) match(id, call);
  }
  // Also gives the command its bytes.
  void kernel(uint64_t id, Command& command);

 private:
  void match(uint64_t id, const HostCall& call);

  Visitor& visitor_;
  std::map<uint64_t, Collective> by_call_;
  std::map<uint32_t, Collective> by_thread_;  // NCCL's, until their launch
};

}  // namespace clprof::input
