#include "cuda/calls/polls.hpp"

#include <bit>

#include "core/basics/per_thread.hpp"

namespace clprof::shim::cuda {
namespace {

// For each event or queue, its latest work when this thread last found it finished.
struct FoundFinished : DigestMap<uint32_t> {
  static constexpr size_t kMost = 1 << 14;
};

}  // namespace

void log_successful_poll(ThreadLog& log, uint64_t event, uint32_t queue) {
  const uint64_t polled = event != 0 ? event : queue, key = std::rotl(polled * kHashMultiplier, 32);
  const uint32_t work = latest_work_of(polled).load(std::memory_order_relaxed);
  FoundFinished& found = PerThread<FoundFinished>::get();
  if (const uint32_t* const known = found.find(key); known && *known == work) return;
  if (found.size() >= FoundFinished::kMost) found = {};
  found.set(key, work);
  log.advance_time();
  log.write(log::AwaitedRecord{.event = event, .queue = queue, .how = log::AwaitedRecord::How::polled});
}

}  // namespace clprof::shim::cuda
