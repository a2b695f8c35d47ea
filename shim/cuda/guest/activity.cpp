// Which of the activity records are the guest's: those of the kinds that it had on when they were launched.
#include <algorithm>

#include "core/basics/per_process.hpp"
#include "core/session.hpp"
#include "cuda/activity.hpp"
#include "cuda/calls/calls.hpp"
#include "cuda/calls/correlation.hpp"
#include "cuda/guest/buffers.hpp"
#include "cuda/guest/guest.hpp"
#include "cuda/hub.hpp"
#include "cuda/recorder.hpp"

namespace clprof::shim::cuda::guest {
namespace {

constexpr uint64_t kStillOn = UINT64_MAX;
// Records can come after their period has ended, so the latest periods are kept.
constexpr size_t kMaxPeriods = 256;
constexpr CUpti_ActivityKind kSerial = CUPTI_ACTIVITY_KIND_KERNEL;
constexpr CUpti_ActivityKind kConcurrent = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

// The time is for a CUPTI that reports no launches.
struct Moment {
  uint64_t launch = kStillOn;
  uint64_t time = kStillOn;

  static Moment current() { return {latest_launch(), buffers::cupti_time()}; }
};

struct Period {
  CUpti_ActivityKind kind;
  Moment from, until;

  bool is_on() const { return until.time == kStillOn; }
};
using Periods = std::vector<Period>;
CLPROF_PER_PROCESS Lazy<Guarded<Periods>> periods;

// The guest's value of each attribute that is about its own buffers. Negative until it has set one.
constinit std::array<std::atomic<int>, 2> buffer_attributes{-1, -1};

void with_periods(auto&& use) {
  guarded([&] {
    auto& [mutex, all] = periods.get();
    const std::lock_guard lock(mutex);
    use(all);
  });
}

bool is_any_on() {
  bool is_on = false;
  with_periods([&](const Periods& all) { is_on = std::ranges::any_of(all, &Period::is_on); });
  return is_on;
}

bool is_shared_kind(CUpti_ActivityKind kind) {
  return kind == kSerial || std::ranges::count(kRecordedKinds, kind);
}

bool was_launched_in(const Period& period, CUpti_Activity& record) {
  if (has_seen_launches()) {
    const uint64_t launch = call_id(field_at<uint32_t>(record, correlation_offset(record.kind)));
    return launch > period.from.launch && launch <= period.until.launch;
  }
  // CUPTI places device times on the host's clock only to within some microseconds.
  constexpr uint64_t kSlack = 5'000;
  const uint64_t start = field_at<uint64_t>(record, time_offsets(record.kind)[0]);
  return start == 0 || (start + kSlack >= period.from.time && start <= period.until.time);
}

// Kinds that the recorder never uses are on only for the guest.
bool is_guests(const Periods& all, CUpti_Activity& record) {
  return !is_shared_kind(record.kind) || std::ranges::any_of(all, [&](const Period& period) {
    const bool is_peer_copy =
        period.kind == CUPTI_ACTIVITY_KIND_MEMCPY && record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2;
    return (period.kind == record.kind || is_peer_copy) &&
           (!hub::is_recording() || was_launched_in(period, record));
  });
}

// The two kinds of kernel record cannot both be on, and PC sampling needs the serial one. While the guest has
// that on, the recorder reads it too.
CUptiResult turn_on(CUpti_ActivityKind kind) {
  const Cupti& cupti = *hub::bound();
  if (hub::recorder_wants(kind) && !(kind == kConcurrent && wants(kSerial))) return CUPTI_SUCCESS;
  const bool replaces_ours =
      kind == kSerial && hub::recorder_wants(kConcurrent) && !wants(kConcurrent) && !wants(kSerial);
  if (replaces_ours) cupti.cuptiActivityDisable(kConcurrent);
  const CUptiResult result = cupti.cuptiActivityEnable(kind);
  if (replaces_ours && result != CUPTI_SUCCESS) cupti.cuptiActivityEnable(kConcurrent);
  return result;
}

// CUPTI's buffers are the hub's. Changing how they are kept during recording is undefined.
std::atomic<int>* buffer_attribute(int which) {
  if (which == attribute::kZeroedBuffers) return &buffer_attributes[0];
  return which == attribute::kPerThreadBuffers ? &buffer_attributes[1] : nullptr;
}

}  // namespace

bool wants(CUpti_ActivityKind kind) {
  bool is_on = false;
  with_periods([&](const Periods& all) {
    for (const Period& period : all) is_on |= period.kind == kind && period.is_on();
  });
  return is_on;
}

void take_records(const Cupti& cupti, uint8_t* buffer, size_t size) {
  Periods known;
  with_periods([&](const Periods& all) { known = all; });
  if (known.empty() && hub::is_recording()) return;
  each_record(cupti, buffer, size, [&](CUpti_Activity& record, size_t record_size) {
    if (is_guests(known, record)) buffers::add(record, record_size);
  });
}

void forget_clock() {
  guarded([] { buffers::set_clock(nullptr); });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (!request || !complete) return CUPTI_ERROR_INVALID_PARAMETER;
  const CUptiResult result = hub::register_buffers();
  if (result != CUPTI_SUCCESS) return result;
  guarded([&] {
    buffers::set_callbacks(request, complete);
    if (is_any_on()) buffers::hold_one();
  });
  return result;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (!clock) return CUPTI_ERROR_INVALID_PARAMETER;
  hub::register_clock();
  guarded([&] { buffers::set_clock(clock); });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  const CUptiResult result = hub::bound()->cuptiGetTimestamp(time);
  if (result == CUPTI_SUCCESS) *time = buffers::guest_time();
  return result;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  hub::register_clock();
  if (is_shared_kind(kind)) enable_before_window();
  const Moment from = Moment::current();
  const CUptiResult result = turn_on(kind);
  if (result != CUPTI_SUCCESS || wants(kind)) return result;
  guarded([&] {
    if (!is_any_on()) buffers::restart_clock_rate();
    with_periods([&](Periods& all) {
      const auto ended = std::ranges::find_if_not(all, &Period::is_on);
      if (all.size() >= kMaxPeriods && ended != all.end()) all.erase(ended);
      all.push_back({kind, from});
    });
    buffers::hold_one();
  });
  return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const bool was_serial = kind == kSerial && wants(kSerial);
  with_periods([&](Periods& all) {
    for (Period& period : all) {
      if (period.kind == kind && period.is_on()) period.until = Moment::current();
    }
  });
  if (hub::recorder_wants(kind)) return CUPTI_SUCCESS;
  const CUptiResult result = hub::bound()->cuptiActivityDisable(kind);
  if (was_serial && hub::recorder_wants(kConcurrent)) hub::bound()->cuptiActivityEnable(kConcurrent);
  return result;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  const CUptiResult result = hub::flush(flags);
  if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
    with_periods([](Periods& all) { std::erase_if(all, [](const Period& each) { return !each.is_on(); }); });
  guarded([] {
    buffers::return_all();
    if (is_any_on()) buffers::hold_one();
  });
  return result;
}

CUptiResult cuptiActivitySetAttribute(int which, size_t* size, void* value) {
  std::atomic<int>* const kept = size && value ? buffer_attribute(which) : nullptr;
  if (!kept) return hub::bound()->cuptiActivitySetAttribute(which, size, value);
  uint8_t unused = 0;
  const CUptiResult result = hub::bound()->cuptiActivityGetAttribute(which, size, &unused);
  if (result == CUPTI_SUCCESS) *kept = *static_cast<const uint8_t*>(value);
  return result;
}

CUptiResult cuptiActivityGetAttribute(int which, size_t* size, void* value) {
  const CUptiResult result = hub::bound()->cuptiActivityGetAttribute(which, size, value);
  const std::atomic<int>* const kept = buffer_attribute(which);
  if (result == CUPTI_SUCCESS && kept && *kept >= 0) *static_cast<uint8_t*>(value) = *kept;
  return result;
}

CUptiResult cuptiFinalize() {
  Periods known;
  with_periods([&](const Periods& all) { known = all; });
  hub::flush(0);
  guarded(buffers::return_all);
  for (const Period& period : known) {
    if (period.is_on() && hub::is_recording()) guest::cuptiActivityDisable(period.kind);
  }
  forget_callbacks();
  const CUptiResult result = hub::is_recording() ? CUPTI_SUCCESS : hub::finalize();
  guarded([] { buffers::set_callbacks(nullptr, nullptr); });  // which returns whatever that has flushed
  with_periods([](Periods& all) { all.clear(); });
  forget_clock();
  return result;
}

}  // namespace clprof::shim::cuda::guest
