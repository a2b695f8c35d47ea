// A stand-in libcupti, which behaves as the real one was seen to on a GPU, and refuses what its manual
// forbids.
//
// FAKE_CUPTI_KEEP_BUFFER  one buffer is never returned, and is written to when the library is unloaded
#pragma once

#include <list>
#include <mutex>
#include <utility>

#include "tool.hpp"

namespace fake_cuda {

struct Release {
  uint32_t version;
  CUpti_CallbackId driver_callbacks;  // ids from here up are refused
  size_t kernel_bytes, copy_bytes;
  bool tells_of_errors = true;
};

extern const Release kRelease;

// CUPTI's manual allows a flush from the callback of a call, and from no other.
class ForbidFlush {
 public:
  explicit ForbidFlush(bool forbids = true) : outer_(std::exchange(is_forbidden, is_forbidden || forbids)) {}
  ~ForbidFlush() { is_forbidden = outer_; }

  static inline thread_local bool is_forbidden = false;

 private:
  bool outer_;
};

struct ClockReading {
  uint64_t monotonic = 0, own = 0;
};

// The activity records, from the driver to the client's buffers.
class Activity {
 public:
  static constexpr size_t kKinds = 128;

  void register_buffers(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete);
  bool has_buffers() const { return request_; }
  void register_clock(CUpti_TimestampCallbackFunc clock);
  void enable(CUpti_ActivityKind kind, bool on) { enabled_[kind] = on; }
  bool is_enabled(CUpti_ActivityKind kind) const { return enabled_[kind]; }
  bool any_enabled() const;
  void reset();

  void add(Record record);
  void end_buffer();
  void lose_undelivered_times();
  void write_to_kept_buffer();

  enum class Flush { full, finished, forced };
  void flush(Flush which);

  uint64_t timestamp() const;
  size_t size_of(CUpti_ActivityKind kind) const;

  std::atomic<size_t> dropped = 0;
  std::atomic<bool> has_buffers_per_thread = true, gets_zeroed_buffers = false;

 private:
  struct Buffer {
    uint8_t* memory = nullptr;
    size_t size = 0, used = 0;
    int thread = 0;  // that fills it, or 0 once it is full
    std::vector<Record> records;
    size_t records_without_times = 0;
  };

  Buffer request_buffer();
  void fill_in(Buffer& buffer) const;

  std::atomic<bool> enabled_[kKinds] = {};
  std::atomic<size_t> sizes_[kKinds] = {};
  std::atomic<CUpti_BuffersCallbackRequestFunc> request_ = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> complete_ = nullptr;
  std::atomic<CUpti_TimestampCallbackFunc> clock_ = nullptr;
  ClockReading first_reading_{now(), now(CLOCK_REALTIME)};
  std::once_flag started_;
  Buffer kept_;

  std::mutex delivery_mutex_;
  std::mutex mutex_;
  std::list<Buffer> buffers_;
};

class Cupti final : public Tool {
 public:
  bool in_use() override { return subscriber || activity.any_enabled(); }
  void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override;
  bool wants(CUpti_ActivityKind kind) override { return activity.is_enabled(kind); }
  void call_begins(uint32_t correlation) override;
  void add(Record record) override { activity.add(std::move(record)); }
  void end_buffer() override { activity.end_buffer(); }
  void drop(size_t count) override { activity.dropped += count; }
  void fault() override { activity.lose_undelivered_times(); }
  void fail_fatally() override;

  std::atomic<CUpti_SubscriberHandle> subscriber = nullptr;
  Activity activity;
};

// Fails the test where CUPTI may not be called.
Cupti& cupti();
bool is_subscriber(CUpti_SubscriberHandle handle);

}  // namespace fake_cuda
