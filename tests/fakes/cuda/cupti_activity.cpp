#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <thread>

#include "cupti.hpp"

namespace fake_cuda {
namespace {

// The first release that survives a refused request for a buffer.
constexpr uint32_t kSurvivesRefusal = 27;

int this_thread() {
  thread_local const int id = gettid();
  return id;
}

bool is_finished(const Record& record) { return !record.span || record.span->finished(); }

// From the quickest of several readings, since the thread may be preempted in one.
ClockReading read_beside_monotonic(CUpti_TimestampCallbackFunc clock) {
  ClockReading best;
  uint64_t quickest = UINT64_MAX;
  for (int i = 0; i < 8; ++i) {
    const uint64_t before = now(), reading = clock(), took = now() - before;
    if (took < quickest) best = {before + took / 2, reading};
    quickest = std::min(quickest, took);
  }
  return best;
}

}  // namespace

void Activity::register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                CUpti_BuffersCallbackCompleteFunc complete) {
  request_ = request;
  complete_ = complete;
}

void Activity::register_clock(CUpti_TimestampCallbackFunc clock) {
  lose_undelivered_times();
  const ClockReading first = read_beside_monotonic(clock);
  const std::lock_guard lock(delivery_mutex_);
  first_reading_ = first;
  clock_ = clock;
}

uint64_t Activity::timestamp() const {
  const CUpti_TimestampCallbackFunc clock = clock_;
  return clock ? clock() : now(CLOCK_REALTIME);
}

bool Activity::any_enabled() const { return std::count(enabled_, enabled_ + kKinds, true) > 0; }

void Activity::reset() {
  for (auto& enabled : enabled_) enabled = false;
  flush(Flush::forced);
  const std::lock_guard delivering(delivery_mutex_);
  register_buffers(nullptr, nullptr);
}

size_t Activity::size_of(CUpti_ActivityKind kind) const {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_KERNEL)
    return kRelease.kernel_bytes;
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return kRelease.copy_bytes;
  return kind < kKinds ? sizes_[kind].load() : 0;
}

Activity::Buffer Activity::request_buffer() {
  Buffer buffer{.thread = this_thread()};
  size_t most_records = 0;
  const ForbidFlush forbid;
  request_.load()(&buffer.memory, &buffer.size, &most_records);
  if (!buffer.memory && kRelease.version < kSurvivesRefusal) misuse("a request for a buffer was refused");
  if (reinterpret_cast<uintptr_t>(buffer.memory) % 8 != 0) misuse("a buffer is not aligned");
  if (gets_zeroed_buffers && std::any_of(buffer.memory, buffer.memory + buffer.size, std::identity()))
    misuse("a buffer that was said to be zeroed is not");
  if (buffer.memory && !gets_zeroed_buffers) std::memset(buffer.memory, 0, buffer.size);
  return buffer;
}

// Each thread fills its own buffer, so records do not arrive in time order.
void Activity::add(Record record) {
  CUpti_ActivityKind kind = kind_of(record.bytes.data());
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && enabled_[CUPTI_ACTIVITY_KIND_KERNEL]) {
    kind = CUPTI_ACTIVITY_KIND_KERNEL;
    std::memcpy(record.bytes.data(), &kind, sizeof kind);
  }
  if (!enabled_[kind] || !request_) return;
  sizes_[kind] = record.bytes.size();
  record.bytes.resize(size_of(kind));
  std::call_once(started_, [this] {
    if (std::getenv("FAKE_CUPTI_KEEP_BUFFER")) kept_ = request_buffer();
    std::thread([this] {
      for (;; usleep(20'000)) flush(Flush::full);
    }).detach();
  });

  std::unique_lock lock(mutex_);
  auto buffer = std::ranges::find(buffers_, this_thread(), &Buffer::thread);
  if (buffer == buffers_.end() || buffer->used + record.bytes.size() > buffer->size) {
    if (buffer != buffers_.end()) buffer->thread = 0;
    lock.unlock();
    Buffer fresh = request_buffer();
    if (!fresh.memory) {
      ++dropped;
      return;
    }
    lock.lock();
    buffer = buffers_.insert(buffers_.end(), std::move(fresh));
  }
  buffer->used += record.bytes.size();
  buffer->records.push_back(std::move(record));
}

void Activity::end_buffer() {
  const std::lock_guard lock(mutex_);
  for (Buffer& buffer : buffers_) buffer.thread = 0;
}

void Activity::lose_undelivered_times() {
  const std::lock_guard lock(mutex_);
  for (Buffer& buffer : buffers_) buffer.records_without_times = buffer.records.size();
}

void Activity::write_to_kept_buffer() {
  if (kept_.memory) std::memset(kept_.memory, 0xff, kept_.size);
}

void Activity::fill_in(Buffer& buffer) const {
  // A client's clock may count the processor's ticks, as torch.profiler's does.
  const CUpti_TimestampCallbackFunc clock = clock_;
  const ClockReading first = first_reading_, latest = clock ? read_beside_monotonic(clock) : first;
  const long double rate =
      clock ? static_cast<long double>(latest.own - first.own) / (latest.monotonic - first.monotonic) : 1;
  const auto on_clock = [&](uint64_t time) {
    const auto since = static_cast<int64_t>(time - first.monotonic);
    return first.own + (std::abs(rate - 1) < 0.01 ? since : static_cast<int64_t>(since * rate));
  };
  uint8_t* at = buffer.memory;
  for (size_t i = 0; i < buffer.records.size(); ++i) {
    const Record& record = buffer.records[i];
    std::memcpy(at, record.bytes.data(), record.bytes.size());
    if (record.span) {
      const bool timed = i >= buffer.records_without_times && record.span->finished();
      const uint64_t times[2] = {timed ? on_clock(record.span->start) : 0,
                                 timed ? on_clock(record.span->end) : 0};
      std::memcpy(at + offset_of_start(kind_of(at)), times, sizeof times);
    }
    at += record.bytes.size();
  }
}

// Unless forced, a buffer waits for its last record. No flush waits for the device.
void Activity::flush(Flush which) {
  const std::lock_guard delivering(delivery_mutex_);
  std::list<Buffer> ready;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = buffers_.begin(); next != buffers_.end();) {
      const auto buffer = next++;
      if (which == Flush::full && buffer->thread != 0) continue;
      const auto unfinished = std::find_if_not(buffer->records.begin() + buffer->records_without_times,
                                               buffer->records.end(), is_finished);
      if (which == Flush::forced || unfinished == buffer->records.end())
        ready.splice(ready.end(), buffers_, buffer);
    }
  }
  const ForbidFlush forbid;
  for (Buffer& buffer : ready) {
    fill_in(buffer);
    complete_.load()(nullptr, 0, buffer.memory, buffer.size, buffer.used);
  }
}

}  // namespace fake_cuda
