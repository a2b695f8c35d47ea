#pragma once

#include "input/clprof/definitions.hpp"
#include "input/waits.hpp"

namespace clprof::input {

// A log's records of waits, as edges.
class LogWaits {
 public:
  LogWaits(LogDefinitions& definitions, Waits::Show show)
      : definitions_(definitions), waits_(definitions.process(), std::move(show)) {}

  // These take all of the log, in its order.
  void record(const log::Entry& entry);
  void wait_entered(const Site& site, uint32_t thread);
  void host_call(const HostCall& call);

 private:
  struct Thread {
    Waits::Awaited listed;   // by its next launch
    Waits::Awaited blocked;  // in its present call
    bool is_named = false;   // the log says what that call waits for
  };

  void add_awaited(const log::AwaitedRecord& awaited, Waits::Awaited& to) const;
  Thread& thread(uint32_t id);

  LogDefinitions& definitions_;
  Waits waits_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::pair<const uint32_t, Thread>* last_thread_ = nullptr;
};

}  // namespace clprof::input
