#include "input/clprof/host_samples.hpp"

namespace clprof::input {

std::optional<HostSample> HostSamples::change(log::ByteReader& changes, OpenRanges& ranges) {
  using Record = log::SamplesRecord;
  const uint64_t number = changes.varint();
  const unsigned code = number % (1 << Record::kCodeBits);
  const bool has_state = code < log::kThreadStates;
  const auto stack = static_cast<uint32_t>(has_state ? changes.varint() : 0);
  const uint32_t thread = definitions_.sampled_thread(number >> Record::kCodeBits);
  if (thread == 0 || changes.failed()) return std::nullopt;

  std::optional<HostSample> ended;
  if (const auto open = open_.find(thread); open != open_.end()) {
    ended = open->second;
    ended->still_until = std::max(ended->start, before_latest_);
    ended->end = latest_;
    ended->is_last = !has_state && code != Record::kAsBefore;
    if (ended->is_last) open_.erase(open);
  }
  if (has_state || (ended && !ended->is_last)) {
    open_[thread] = {.stack = has_state ? &definitions_.host_stack(stack) : ended->stack,
                     .ranges = ranges.path(thread, 0),
                     .start = latest_,
                     .thread = thread,
                     .state = has_state ? static_cast<ThreadState>(code) : ended->state};
  }
  return ended;
}

}  // namespace clprof::input
