#include "mpi/early_calls.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/basics/per_process.hpp"
#include "core/basics/thread_id.hpp"
#include "core/thread/thread_log.hpp"

namespace clprof::shim::mpi {
namespace {

// The rank may never use a GPU, so only the longest are kept.
constexpr size_t kMostEarlyCalls = 4096;

struct EarlyCall {
  const char* name;
  uint32_t thread;
  uint64_t start, end;
};
CLPROF_PER_PROCESS Lazy<Guarded<std::vector<EarlyCall>>> early_calls;  // a heap, with the shortest on top

bool is_longer(const EarlyCall& one, const EarlyCall& other) {
  return one.end - one.start > other.end - other.start;
}

}  // namespace

void keep_early_call(const char* name, uint64_t start) {
  EarlyCall call{name, 0, start, now()};
  {
    auto& [mutex, calls] = early_calls.get();
    const std::lock_guard lock(mutex);
    if (calls.size() == kMostEarlyCalls) {
      if (!is_longer(call, calls.front())) return;
      std::ranges::pop_heap(calls, is_longer);
      calls.pop_back();
    }
    call.thread = thread_id();
    calls.push_back(call);
    std::ranges::push_heap(calls, is_longer);
  }
  if (Session::existing()) write_early_calls();  // another thread has opened the log meanwhile
}

void write_early_calls() {
  auto* const existing = early_calls.existing();
  ThreadLog* const log = existing ? ThreadLog::recording() : nullptr;
  if (!log) return;
  std::unique_lock lock(existing->mutex);
  std::vector<EarlyCall> calls = std::exchange(existing->value, {});
  lock.unlock();
  std::ranges::sort(calls, {}, &EarlyCall::start);
  for (const auto& [name, thread, start, end] : calls) {
    if (start >= window::opened_at()) log->write_late(site_of(name), log->new_id(), thread, start, end);
  }
}

}  // namespace clprof::shim::mpi
