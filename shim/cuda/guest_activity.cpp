// The guest's activity records. They are copied into its own buffers, and held until it flushes:
// torch.profiler loses a buffer that comes back earlier.
#include <algorithm>
#include <cstring>

#include "core/clock.hpp"
#include "core/per_process.hpp"
#include "core/session.hpp"
#include "cuda/activity.hpp"
#include "cuda/guest.hpp"
#include "cuda/hub.hpp"
#include "cuda/recorder.hpp"

namespace clprof::shim::cuda::guest {
namespace {

constexpr uint64_t kStillOn = UINT64_MAX;

// When the guest had a kind on, by CUPTI's clock.
struct Period {
  CUpti_ActivityKind kind;
  uint64_t from;
  uint64_t until = kStillOn;
};

struct Buffer {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  size_t used = 0;
  size_t records_left = 0;
};

// One instant on both clocks.
struct ClockPair {
  uint64_t ours = 0;
  uint64_t theirs = 0;
};

struct Activity {
  std::vector<Period> periods;
  std::vector<Buffer> buffers;
  ClockPair first_pair;
};
constinit PerProcess<Guarded<Activity>> activity;
constinit std::atomic<CUpti_BuffersCallbackRequestFunc> request_buffer = nullptr;
constinit std::atomic<CUpti_BuffersCallbackCompleteFunc> return_buffer = nullptr;
constinit std::atomic<CUpti_TimestampCallbackFunc> own_clock = nullptr;

uint64_t cupti_time() { return hub::uses_host_clock() ? now() : now(CLOCK_REALTIME); }

uint64_t guest_time() {
  const CUpti_TimestampCallbackFunc clock = own_clock;
  return clock ? clock() : now(CLOCK_REALTIME);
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

// The two kinds of kernel record cannot both be on, so the guest's plain one is served from the other.
CUpti_ActivityKind as_enabled(CUpti_ActivityKind kind) {
  return kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : kind;
}

uint64_t& time_at(uint8_t* record, size_t offset) { return *reinterpret_cast<uint64_t*>(record + offset); }

// The kind under which the guest wants this record. Kinds that the recorder never uses are on only for the
// guest.
std::optional<CUpti_ActivityKind> wanted_as(const std::vector<Period>& periods, CUpti_Activity& record) {
  const CUpti_ActivityKind actual = record.kind;
  if (std::ranges::count(kRecordedKinds, actual) == 0) return actual;
  const uint64_t start = time_at(reinterpret_cast<uint8_t*>(&record), time_offsets(record.kind)[0]);
  for (const auto& [kind, from, until] : periods) {
    // CUPTI places device times on the host's clock only to within some microseconds.
    constexpr uint64_t kSlack = 5'000;
    const bool is_peer_copy =
        kind == CUPTI_ACTIVITY_KIND_MEMCPY && record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2;
    if (as_enabled(kind) != record.kind && !is_peer_copy) continue;
    if (start == 0 || !hub::is_recording() || (start + kSlack >= from && start <= until))
      return is_peer_copy ? actual : kind;
  }
  return std::nullopt;
}

bool append(Activity& state, const CUpti_Activity& record, size_t size) {
  const auto kind = wanted_as(state.periods, const_cast<CUpti_Activity&>(record));
  if (!kind) return true;
  Buffer* const last = state.buffers.empty() ? nullptr : &state.buffers.back();
  if (!last || last->used + size > last->size || last->records_left == 0) return false;
  std::memcpy(last->bytes + last->used, &record, size);
  std::memcpy(last->bytes + last->used, &*kind, sizeof *kind);
  last->used += size;
  --last->records_left;
  return true;
}

// The guest's clock may count in other units, as torch.profiler's does.
void convert_times(const Buffer& buffer, ClockPair first, ClockPair last) {
  const long double rate =
      own_clock && last.ours > first.ours && first.ours != 0
          ? static_cast<long double>(last.theirs - first.theirs) / (last.ours - first.ours)
          : 1;
  each_record(*hub::bound(), buffer.bytes, buffer.used, [&](CUpti_Activity& record, size_t size) {
    for (const size_t offset : time_offsets(record.kind)) {
      if (offset == 0 || offset + sizeof(uint64_t) > size) break;
      uint64_t& time = time_at(reinterpret_cast<uint8_t*>(&record), offset);
      if (time != 0) time = last.theirs + static_cast<int64_t>(static_cast<int64_t>(time - last.ours) * rate);
    }
  });
}

void hand_over() {
  std::vector<Buffer> buffers;
  ClockPair first;
  guarded([&] {
    auto& [mutex, state] = activity.get();
    const std::lock_guard lock(mutex);
    buffers.swap(state.buffers);
    first = state.first_pair;
    std::erase_if(state.periods, [](const Period& period) { return period.until != kStillOn; });
  });
  const ClockPair last = sample_clocks();
  for (const Buffer& buffer : buffers) {
    if (own_clock || hub::uses_host_clock()) convert_times(buffer, first, last);
    return_buffer.load()(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  }
}

void change_activity(auto&& change) {
  guarded([&] {
    auto& [mutex, state] = activity.get();
    const std::lock_guard lock(mutex);
    change(state);
  });
}

}  // namespace

bool wants(CUpti_ActivityKind kind) {
  bool is_on = false;
  change_activity([&](const Activity& state) {
    for (const Period& period : state.periods)
      is_on |= as_enabled(period.kind) == kind && period.until == kStillOn;
  });
  return is_on;
}

// The guest's callback is never called under the lock.
void take_records(const Cupti& cupti, uint8_t* buffer, size_t size) {
  const CUpti_BuffersCallbackRequestFunc request = request_buffer;
  if (!request) return;
  auto& guarded_state = activity.get();
  each_record(cupti, buffer, size, [&](const CUpti_Activity& record, size_t record_size) {
    std::unique_lock lock(guarded_state.mutex);
    if (append(guarded_state.value, record, record_size)) return;
    lock.unlock();
    Buffer fresh;
    request(&fresh.bytes, &fresh.size, &fresh.records_left);
    if (!fresh.bytes) return;
    if (fresh.records_left == 0) fresh.records_left = SIZE_MAX;
    lock.lock();
    guarded_state.value.buffers.push_back(fresh);
    append(guarded_state.value, record, record_size);
  });
}

void forget_activity_after_fork() { activity.abandon(); }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (!request || !complete) return CUPTI_ERROR_INVALID_PARAMETER;
  const CUptiResult result = hub::register_buffers();
  if (result != CUPTI_SUCCESS) return result;
  return_buffer = complete;
  request_buffer = request;
  return result;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (!clock) return CUPTI_ERROR_INVALID_PARAMETER;
  if (own_clock.exchange(clock) == clock) return CUPTI_SUCCESS;
  hub::register_clock();
  const ClockPair pair = sample_clocks();
  change_activity([&](Activity& state) { state.first_pair = pair; });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  const CUptiResult result = hub::bound()->cuptiGetTimestamp(time);
  if (result == CUPTI_SUCCESS) *time = guest_time();
  return result;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const CUpti_ActivityKind real = as_enabled(kind);
  hub::register_clock();
  if (std::ranges::count(kRecordedKinds, real) != 0) enable_before_window();
  const bool was_on = wants(real);
  const ClockPair pair = sample_clocks();
  const CUptiResult result =
      hub::recorder_wants(real) ? CUPTI_SUCCESS : hub::bound()->cuptiActivityEnable(real);
  if (result != CUPTI_SUCCESS || was_on) return result;
  change_activity([&](Activity& state) {
    // A rate measured over this period alone follows a clock that is being slewed.
    if (state.periods.empty() && state.buffers.empty()) state.first_pair = pair;
    state.periods.push_back({kind, pair.ours});
  });
  return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  change_activity([&](Activity& state) {
    for (Period& period : state.periods) {
      if (period.kind == kind && period.until == kStillOn) period.until = cupti_time();
    }
  });
  const CUpti_ActivityKind real = as_enabled(kind);
  return hub::recorder_wants(real) || wants(real) ? CUPTI_SUCCESS : hub::bound()->cuptiActivityDisable(real);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  const CUptiResult result = hub::flush(flags);
  hand_over();
  return result;
}

CUptiResult cuptiFinalize() {
  CUptiResult result = CUPTI_SUCCESS;
  std::vector<Period> periods;
  change_activity([&](Activity& state) { periods = state.periods; });
  hub::flush(0);
  hand_over();
  if (hub::is_recording()) {
    for (const Period& period : periods) guest::cuptiActivityDisable(period.kind);
  }
  forget_callbacks();
  if (!hub::is_recording()) result = hub::finalize();
  hand_over();  // whatever that has flushed
  change_activity([](Activity& state) { state = {}; });
  request_buffer = nullptr;
  own_clock = nullptr;
  return result;
}

}  // namespace clprof::shim::cuda::guest
