#include "cuda/guest/buffers.hpp"

#include <cstring>
#include <utility>

#include "core/basics/clock.hpp"
#include "core/basics/per_process.hpp"
#include "cuda/activity.hpp"
#include "cuda/hub.hpp"

namespace clprof::shim::cuda::guest::buffers {
namespace {

struct Buffer {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  size_t used = 0;
  size_t records_left = 0;

  bool append(const CUpti_Activity& record, size_t record_size) {
    if (used + record_size > size || records_left == 0) return false;
    std::memcpy(bytes + used, &record, record_size);
    used += record_size;
    --records_left;
    return true;
  }
};

// One instant on both clocks.
struct ClockPair {
  uint64_t ours = 0;
  uint64_t theirs = 0;
};

// The guest's callbacks are never called under this lock.
struct State {
  Buffer held;
  ClockPair first_pair;
};
CLPROF_PER_PROCESS Lazy<Guarded<State>> state;
constinit std::atomic<CUpti_BuffersCallbackRequestFunc> request_buffer = nullptr;
constinit std::atomic<CUpti_BuffersCallbackCompleteFunc> return_buffer = nullptr;
constinit std::atomic<CUpti_TimestampCallbackFunc> own_clock = nullptr;

auto with_state(auto&& use) {
  auto& [mutex, value] = state.get();
  const std::lock_guard lock(mutex);
  return use(value);
}

// The tightest of a few tries, in case the thread is interrupted.
ClockPair sample_clocks() {
  ClockPair best;
  for (uint64_t tries = 0, least = UINT64_MAX; tries < 4; ++tries) {
    const uint64_t before = cupti_time(), theirs = guest_time(), gap = cupti_time() - before;
    if (gap < least) best = {before + (least = gap) / 2, theirs};
  }
  return best;
}

// The guest's clock may count in other units, as torch.profiler's does.
void convert_times(const Buffer& buffer) {
  const ClockPair first = with_state([](const State&all) { return all.first_pair; }), last = sample_clocks();
  const long double rate =
      own_clock && last.ours > first.ours && first.ours != 0
          ? static_cast<long double>(last.theirs - first.theirs) / (last.ours - first.ours)
          : 1;
  each_record(*hub::bound(), buffer.bytes, buffer.used, [&](CUpti_Activity& record, size_t size) {
    for (const size_t offset : time_offsets(record.kind)) {
      if (offset == 0 || offset + sizeof(uint64_t) > size) break;
      auto& time = field_at<uint64_t>(record, offset);
      if (time != 0) time = last.theirs + static_cast<int64_t>(static_cast<int64_t>(time - last.ours) * rate);
    }
  });
}

Buffer borrow() {
  Buffer fresh;
  if (const auto request = request_buffer.load()) request(&fresh.bytes, &fresh.size, &fresh.records_left);
  if (fresh.records_left == 0) fresh.records_left = SIZE_MAX;
  return fresh.bytes ? fresh : Buffer();
}

void hold_instead(const Buffer& fresh) {
  const Buffer old = with_state([&](State& all) { return std::exchange(all.held, fresh); });
  if (!old.bytes) return;
  if (own_clock || hub::uses_host_clock()) convert_times(old);
  return_buffer.load()(nullptr, 0, old.bytes, old.size, old.used);
}

}  // namespace

uint64_t cupti_time() { return hub::uses_host_clock() ? now() : now(CLOCK_REALTIME); }

uint64_t guest_time() {
  const CUpti_TimestampCallbackFunc clock = own_clock;
  return clock ? clock() : now(CLOCK_REALTIME);
}

void set_clock(CUpti_TimestampCallbackFunc clock) {
  if (own_clock.exchange(clock) != clock) restart_clock_rate();
}

void restart_clock_rate() {
  const ClockPair pair = sample_clocks();
  with_state([&](State& all) { all.first_pair = pair; });
}

void set_callbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete) {
  if (complete != return_buffer) return_all();  // to the client that lent it
  if (complete) return_buffer = complete;
  request_buffer = request;
}

void hold_one() {
  if (with_state([](const State& all) { return !all.held.bytes; })) hold_instead(borrow());
}

// The next buffer is borrowed before the full one goes back, so that the guest always has one out.
void add(const CUpti_Activity& record, size_t size) {
  if (with_state([&](State& all) { return all.held.append(record, size); })) return;
  Buffer fresh = borrow();
  if (!fresh.bytes) return;
  fresh.append(record, size);
  hold_instead(fresh);
}

void return_all() { hold_instead({}); }

}  // namespace clprof::shim::cuda::guest::buffers
