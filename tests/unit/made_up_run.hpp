#pragma once

#include <optional>
#include <utility>

#include "made_up_log.hpp"
#include "scratch.hpp"

namespace clprof::test {

inline constexpr uint64_t kMicro = 1000, kMilli = 1000 * kMicro;

// Plays a program on one thread against devices with exact clocks, so that every time in its log is known.
// Queues 1 and 2 are on one device, and queue 3 on another.
class MadeUpRun {
 public:
  static constexpr uint64_t kCall = 2 * kMicro;     // in a launch
  static constexpr uint64_t kLatency = 5 * kMicro;  // from a launch to the start, on an idle queue
  static constexpr uint64_t kWake = 10 * kMicro;    // from the end to the return of a wait

  struct Call {
    uint32_t line = 1;
    std::string name = "work";
    Kind kind = Kind::kernel;
    uint32_t queue = 1;
    uint8_t flags = 0;
    log::Shape shape;
    log::Memory from_memory = log::Memory::unknown;
  };

  explicit MadeUpRun(log::Api api = log::Api::opencl, log::ProcessRecord process = {.pid = 7, .host = "node"})
      : path(scratch_ / "run.clprof"), log(path, process), api_(api) {
    for (const uint32_t id : {1, 2}) {
      log.definitions.record(log::DeviceRecord{.id = 10 + id,
                                               .api = api,
                                               .name = "exact",
                                               .ordinal = id,
                                               .compute_units = 100,
                                               .uses_host_clock = true,
                                               .compute_capability = 90});
    }
    for (const uint32_t id : {1, 2, 3})
      log.definitions.record(log::QueueRecord{.id = 10 + id, .device = id < 3 ? 11U : 12U, .number = id});
  }

  // On the first device.
  void add_out_of_order_queue(uint32_t number) {
    log.definitions.record(
        log::QueueRecord{.id = 10 + number, .device = 11, .number = number, .out_of_order = true});
  }

  void host(uint64_t time) { now += time; }

  // It starts no sooner than `released`. Returns when it ends.
  uint64_t launch(const Call& call, uint64_t duration, uint64_t released = 0) {
    uint64_t& free = free_[call.queue];
    const uint64_t called = now, submit = std::max(called, released),
                   start = std::max(submit + kLatency, free);
    free = start + duration;
    now = call.flags & log::site_flag::kBlocking ? free + kWake : called + kCall;
    const uint64_t id = last_call = log.launch(site(call), called, now), zero = MadeUpLog::kStart;
    if (!(call.flags & log::site_flag::kUntimed))
      log.events.completion(id, {zero + called, zero + submit, zero + start, zero + free});
    return free;
  }
  // The next launch has this one's event in its wait list.
  void await(uint64_t call) { log.events.record(log::WaitRecord{.call = call}); }
  void record_event(uint64_t event, uint32_t queue) {
    log.events.record(log::EventRecord{event, 10 + queue});
  }
  void await_event(uint64_t event, uint32_t queue) {
    log.events.record(log::WaitRecord{.queue = 10 + queue, .event = event});
  }
  void never_finish(const Call& call) { spend(call, kCall); }

  void wait(uint32_t line, uint32_t queue = 1) {
    spend({line, "", Kind::sync, queue}, free_[queue] > now ? free_[queue] + kWake - now : kCall);
  }
  // A call that makes no command.
  void spend(const Call& call, uint64_t time) {
    log.launch(site(call), now, now + time);
    now += time;
  }
  void range(const std::string& name, auto&& body) {
    const uint64_t start = now;
    body();
    log.launch(site({0, name, Kind::range, 0}), start, now);
  }

  // A collective of all ranks, which this one leaves at `end`.
  void exchange(const Call& call, uint32_t ranks, uint64_t end) {
    log.events.record(
        log::CollectiveRecord{.call = log.next_call(), .number = ++collectives_, .ranks = ranks});
    spend(call, end - now);
  }
  // A sample finds the thread on this line, or with line 0 in native code.
  void sample(uint32_t line, log::ThreadState state = log::ThreadState::running,
              log::SamplesRecord look = {}) {
    if (!std::exchange(is_sampled_, true)) {
      log.definitions.record(log::SamplingRecord{kMilli});
      log.definitions.record(log::SampledThreadRecord{1, 70});
    }
    const uint32_t frame = line != 0 ? 100 + line % 20 : 0;
    if (line != 0) define_frame(frame, line);
    const std::string change{static_cast<char>(1 << log::SamplesRecord::kCodeBits | static_cast<int>(state)),
                             static_cast<char>(frame)};
    log.events.time(MadeUpLog::kStart + now);
    look.changes = change;
    log.events.record(look);
  }

  const std::string& finish() {
    log.file.raise_status(log::Status::alive_ns, now);
    log.finish();
    return path;
  }

 private:
  void define_frame(uint32_t id, uint32_t line) {
    log.definitions.record(log::FrameRecord{.id = id,
                                            .kind = log::FrameKind::python,
                                            .function = log.string("main"),
                                            .file = log.string("/src/app.py"),
                                            .line = line});
  }

  uint32_t site(const Call& call) {
    const auto [entry, is_new] = sites_.try_emplace(
        {call.line, call.name, call.kind, call.queue, call.flags, call.shape.bytes, call.shape.global[0]});
    if (!is_new) return entry->second;
    const uint32_t frame = sites_.size();
    define_frame(frame, call.line);
    return entry->second = log.define({.api = api_,
                                       .kind = call.kind,
                                       .call = log.string("call"),
                                       .name = log.string(call.name),
                                       .queue = call.queue == 0 ? 0 : 10 + call.queue,
                                       .flags = call.flags,
                                       .from_memory = call.from_memory,
                                       .stack = frame,
                                       .shape = call.shape});
  }

  Scratch scratch_;

 public:
  std::string path;
  MadeUpLog log;
  uint64_t now = kMilli;
  uint64_t last_call = 0;

 private:
  log::Api api_;
  uint64_t collectives_ = 0;
  bool is_sampled_ = false;
  std::map<uint32_t, uint64_t> free_;
  std::map<std::tuple<uint32_t, std::string, Kind, uint32_t, uint8_t, uint64_t, uint64_t>, uint32_t> sites_;
};

inline std::string line(uint32_t number) { return "/src/app.py:" + std::to_string(number); }

}  // namespace clprof::test
