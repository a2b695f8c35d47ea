#pragma once

#include <map>
#include <memory>
#include <vector>

#include "input/uses_model.hpp"
#include "log/chunk_decoder.hpp"

namespace clprof::input {

// Ties a log's records of collectives to the MPI calls and NCCL kernels that they describe.
class Collectives {
 public:
  explicit Collectives(Visitor& visitor) : visitor_(visitor) {}

  void record(const log::Entry& entry);
  void host_call(const HostCall& call) {
    if (!by_call_.empty() || !by_thread_.empty()) match(call);
  }
  void launch_entered(uint32_t thread, const std::string* ranges);
  // Also gives the command its bytes.
  void kernel(Command& command);

 private:
  // What a thread has announced in one of NCCL's groups. That gives one kernel to each of its devices, which
  // stands for the first transfer and has its share of the bytes of all.
  struct Transfers {
    Collective first;
    uint64_t with_peer = 0;  // the lowest of their numbers with a peer; zero if one is a collective
    const std::string* ranges = nullptr;  // of the latest launch
    size_t count = 1;
    std::vector<const Device*> devices;
  };
  struct Launch {
    std::shared_ptr<const Transfers> transfers;
    Collective collective;
  };

  static Collective carried_out(const Transfers& transfers, const Site& kernel);
  void match(const HostCall& call);
  void match_launch(const HostCall& call);
  uint64_t number_on(const Device* device, const Collective& collective);
  Collective take_for(const Command& kernel);

  Visitor& visitor_;
  std::multimap<uint64_t, Transfers> by_call_;                // MPI's, and those of a graph in their order
  std::map<uint32_t, std::shared_ptr<Transfers>> by_thread_;  // until their launch
  std::map<uint64_t, Launch> launches_;
  std::map<std::pair<uint64_t, uint64_t>, std::map<const Device*, uint64_t>>
      launched_;  // by group and sequence
};

}  // namespace clprof::input
