// A clprof log as an input.
#include <fmt/core.h>

#include <csignal>
#include <numeric>

#include "input/clprof/edges/collectives.hpp"
#include "input/clprof/edges/dependencies.hpp"
#include "input/clprof/edges/log_waits.hpp"
#include "input/clprof/edges/messages.hpp"
#include "input/clprof/pageable_copies.hpp"
#include "input/clprof/pauses.hpp"
#include "input/clprof/resolver.hpp"
#include "input/formats.hpp"
#include "log/read/ending.hpp"
#include "support/units.hpp"

namespace clprof::input {
namespace {

using QueueState = LogDefinitions::QueueState;

constexpr uint64_t kCommandsInBatch = 1024;

// The first pass: gathers the bounds that the clocks are fitted to, and the earliest call of each batch.
class Surveyor final : public LogJoiner::Receiver {
 public:
  Surveyor(uint64_t host_start, Time lifetime, Pauses& pauses)
      : host_start_(host_start), lifetime_(lifetime), pauses_(pauses) {}

  void command(Command& command, const log::DeviceTimes& times, QueueState& queue) override {
    has_waits_ |= is_barrier(*command.site) && queue.queue->out_of_order;
    if (commands_++ % kCommandsInBatch == 0) earliest_calls_.push_back(kLongestRun);
    if (command.status == Status::ok) queue.clock->observe(command, times, lifetime_);
    if (command.status != Status::ok || !are_possible(times, lifetime_)) return;
    const bool has_call = command.call_start != kNoTime;
    earliest_calls_.back() = std::min(earliest_calls_.back(), has_call ? command.call_start : 0);
    const uint64_t first = first_stamp(times);
    if (is_copy(command.site->kind)) {
      const uint64_t middle = std::midpoint(times.start, times.end) - host_start_;
      copies_.copy(command, queue.clock->is_host_clock ? static_cast<Time>(middle) : kNoTime);
    }
    if (has_call && pauses_.are_possible()) {
      const Time since_call =
          queue.clock->is_host_clock ? times.end - host_start_ - command.call_start : times.end - first;
      pauses_.note_work(command.call_start,
                        (command.call_end != kNoTime ? command.call_end : command.call_start) +
                            std::clamp<Time>(since_call, 0, kLongestRun));
    }
  }
  void host_call(HostCall& call) override {
    if (is_annotation(call.site->kind)) return;
    first_call_ = std::min(first_call_, call.start);
    if (pauses_.are_possible() && call.end != kNoTime) pauses_.note_work(call.start, call.end);
  }
  void host_sample(HostSample& sample) override { pauses_.note_sample(sample); }
  void overwritten(Overwritten& totals, const QueueState*) override { copies_.overwritten(totals); }
  void record(const log::Entry& entry) override {
    has_waits_ |= entry.tag == log::Tag::wait;
    if (log::is_of_memory(entry.tag)) last_memory_change_ = std::max(last_memory_change_, entry.start);
  }

  const PageableCopies& copies() const { return copies_; }
  bool has_waits() const { return has_waits_; }
  uint64_t last_memory_change() const { return last_memory_change_; }
  Time first_call() const { return first_call_; }

  // For each batch, a time before which no command from there on starts, since none starts before its call.
  std::vector<Time> earliest_starts() && {
    std::partial_sum(earliest_calls_.rbegin(), earliest_calls_.rend(), earliest_calls_.rbegin(),
                     [](Time a, Time b) { return std::min(a, b); });
    return std::move(earliest_calls_);
  }

 private:
  uint64_t host_start_;
  Time lifetime_;
  Pauses& pauses_;
  PageableCopies copies_;
  uint64_t commands_ = 0;
  std::vector<Time> earliest_calls_;
  Time first_call_ = kNoTime;
  uint64_t last_memory_change_ = 0;  // on the host's clock
  bool has_waits_ = false;
};

// The second pass: with the clocks fitted, it shows each event, and the edges between them.
class SecondPass final : public Resolver {
 public:
  SecondPass(LogDefinitions& definitions, Visitor& visitor, Pauses& pauses, Time lifetime,
             const std::vector<Time>& earliest_starts, bool has_waits)
      : Resolver(definitions, LogMemory::Order::by_time),
        pauses_(pauses),
        collectives_(visitor),
        messages_(definitions, visitor),
        lifetime_(lifetime),
        earliest_starts_(earliest_starts) {
    visitor_ = &visitor;
    if (has_waits || visitor.wants_waits())
      waits_.emplace(definitions, [this](const Wait& wait) { show(wait); });
    if (has_waits) dependencies_.emplace(visitor);
  }

  void command(Command& command, const log::DeviceTimes& times, QueueState& queue) override {
    if (commands_++ % kCommandsInBatch == 0 && commands_ / kCommandsInBatch < earliest_starts_.size())
      visitor_->none_starts_before(process_.start + earliest_starts_[commands_ / kCommandsInBatch]);
    place(command, times, queue, lifetime_);
    if (command.site->communicates) collectives_.kernel(command);
    visitor_->command(command);
    if (dependencies_) dependencies_->command(command);
  }
  void host_call(HostCall& call) override {
    Resolver::host_call(call);
    if (waits_) waits_->host_call(call);
    collectives_.host_call(call);
    messages_.host_call(call);
    if (dependencies_) dependencies_->host_call(call);
  }
  void wait_entered(const Site& site, uint32_t thread) override {
    if (waits_) waits_->wait_entered(site, thread);
  }
  void nccl_launch_entered(uint32_t thread, const std::string* ranges) override {
    collectives_.launch_entered(thread, ranges);
  }
  void host_sample(HostSample& sample) override {
    if (pauses_.awaits_user(sample)) {
      sample.still_until = sample.end = sample.start;
      sample.is_last = true;
    }
    Resolver::host_sample(sample);
  }
  void record(const log::Entry& entry) override {
    Resolver::record(entry);
    collectives_.record(entry);
    if (waits_) waits_->record(entry);
    messages_.record(entry);
  }
  void finish() {
    if (dependencies_) dependencies_->finish();
    messages_.finish();
    memory_.finish();
  }

 private:
  void show(const Wait& wait) {
    visitor_->wait(wait);
    if (dependencies_) dependencies_->wait(wait);
  }

  Pauses& pauses_;
  std::optional<LogWaits> waits_;
  Collectives collectives_;
  Messages messages_;
  std::optional<Dependencies> dependencies_;  // only if some command waits
  Time lifetime_;
  const std::vector<Time>& earliest_starts_;
  uint64_t commands_ = 0;
};

std::string_view stop_cause(log::StopReason reason) {
  switch (reason) {
    case log::StopReason::size_cap: return "the log reached CLPROF_MAX_SIZE";
    case log::StopReason::file_size_limit: return "the log reached the file size limit";
    case log::StopReason::disk_full: return "the disk was full";
    case log::StopReason::nothing_to_overwrite: return "names and live allocations had filled CLPROF_KEEP";
    case log::StopReason::out_of_memory: return "memory ran out";
    default: return "the log could not be written";
  }
}

class LogInput final : public Input {
 public:
  explicit LogInput(const std::string& path) : reader_(path) {
    report_ = {.path = path,
               .format = fmt::format("clprof log {}.{}", reader_.header().major, reader_.header().minor),
               .file_size = reader_.file_size(),
               .signal = static_cast<int>(reader_.status(log::Status::signal) % NSIG),
               .may_lack_its_tail = reader_.status(log::Status::tail_missing) != 0,
               .dropped = reader_.status(log::Status::dropped)};
    const log::Ending ending(reader_.status(log::Status::ended));
    // SIGTERM is how a pool ends its workers. If it interrupts anything, the log shows that.
    report_.ended = ending.is_orderly() || (report_.signal == SIGTERM && !report_.may_lack_its_tail);
    report_.exit_status = ending.exit_status();
    report_.failure_of_run = ending.failure_of_run;
  }

  uint64_t identity() const override { return reader_.header().file_id; }
  uint64_t work() const override { return reader_.event_bytes(); }
  Epoch epoch() const override { return definitions_->epoch(); }
  const InputReport& report() const override { return report_; }

  void survey(Model& model, Progress& progress) override {
    definitions_.emplace(model, reader_);
    report_.process = &definitions_->process();
    report_.notices = definitions_->notices();
    lifetime_ = static_cast<Time>(reader_.status(log::Status::alive_ns));
    pauses_.emplace(definitions_->process());
    Surveyor surveyor(epoch().host_time, lifetime_, *pauses_);
    LogJoiner joiner(*definitions_, surveyor);
    joiner.add_all(reader_, progress);
    joiner.finish();
    Process& process = definitions_->process();
    process.end =
        std::max({lifetime_, joiner.latest_time(), definitions_->since_start(surveyor.last_memory_change())});
    if (reader_.checkpoint().generation() != 0) cut_to_detail(process);
    const auto is_from_start = [](const auto& span) { return span.first == 0 && span.second != 0; };
    if (surveyor.first_call() != kNoTime && std::ranges::any_of(process.recorded, is_from_start))
      process.first_call = surveyor.first_call();
    if (pauses_->are_possible()) {
      joiner.report_open_samples(process.end);
      pauses_->leave_out_of(process, process.detail_from == 0 ? surveyor.first_call() : kNoTime);
    }
    surveyor.copies().mark_blocking(*definitions_);
    has_waits_ = surveyor.has_waits();
    earliest_starts_ = std::move(surveyor).earliest_starts();
    fit_clocks();
    report_gaps(joiner);
  }

  void begin_at(Time start) override {
    Process& process = definitions_->process();
    process.start = start;
    process.end += start;
    if (process.first_call != 0) process.first_call += start;
    if (process.detail_from != 0) process.detail_from += start;
    for (auto& [from, until] : process.recorded) {
      from += start;
      if (until != kNoTime) until += start;
    }
  }

  void read(Visitor& visitor, Progress& progress) override {
    definitions_->reset_placers();
    SecondPass pass(*definitions_, visitor, *pauses_, lifetime_, earliest_starts_, has_waits_);
    LogJoiner joiner(*definitions_, pass);
    joiner.add_all(reader_, progress);
    joiner.finish();
    pass.finish();
    // If recording stopped early, the threads went on unseen.
    const Process& process = definitions_->process();
    if (reader_.status(log::Status::stop_reason) == 0)
      joiner.report_open_samples(process.end - process.start);
  }

 private:
  void cut_to_detail(Process& process) const {
    const log::CheckpointRecord& checkpoint = reader_.checkpoint().record();
    process.detail_from =
        std::max<Time>(std::min(definitions_->since_start(checkpoint.detail_from), process.end), 1);
    for (auto& [from, until] : process.recorded) from = std::min(std::max(from, process.detail_from), until);
  }

  void fit_clocks() {
    for (DeviceClock& clock : definitions_->clocks()) {
      clock.refit(epoch());
      clock.samples = {};
      report_.clocks.push_back(
          {clock.device, clock.fit.error(), clock.fit.drift(), clock.fit.segments(), clock.is_coarse});
    }
  }

  void report_gaps(const LogJoiner& joiner) {
    auto& gaps = report_.gaps;
    const log::Damage& damage = reader_.damage();
    if (damage.chunks != 0) {
      gaps.push_back(fmt::format("the file is {}: {} of {} (up to {}) could not be read in full",
                                 damage.cut_short ? "cut short" : "damaged", format_count(damage.chunks),
                                 counted(reader_.chunks(), "chunk"),
                                 format_bytes(damage.chunks * log::kSlotSize)));
    }
    for (const DeviceClock& clock : definitions_->clocks()) {
      if (!clock.stamps.are_placeholders()) continue;
      const Device& device = *clock.device;
      gaps.push_back(fmt::format("the driver of {}{}{} gives placeholders, not times; try a newer one",
                                 device.name, device.platform.empty() ? "" : ", " + device.platform,
                                 device.driver.empty() ? "" : " " + device.driver + ","));
    }
    if (damage.status_words) gaps.emplace_back("the header's counts are damaged");
    // In a live log, a completion can be seen before its call is. One that stopped has counted its lost
    // calls.
    const uint64_t orphans =
        reader_.status(log::Status::stop_reason) == 0 || damage.any() ? joiner.orphans() : 0;
    const uint64_t missing = std::max(orphans, damage.any() ? joiner.missing_calls() : 0);
    if (missing != 0 && (report_.ended || damage.any())) {
      gaps.push_back(fmt::format("at least {} missing; commands whose times were lost are not timed",
                                 counted(missing, "call")));
      report_.dropped += missing;
    }
    if (const auto reason = static_cast<log::StopReason>(reader_.status(log::Status::stop_reason));
        reason != log::StopReason::none) {
      gaps.push_back(fmt::format("recording stopped early, as {}: {} dropped", stop_cause(reason),
                                 counted(reader_.status(log::Status::dropped), "command")));
    }
    for (const auto& [reason, count] : definitions_->losses()) {
      gaps.push_back(count == 0 ? reason : fmt::format("{} ({})", reason, counted(count, "command")));
      report_.dropped += count;
    }
    if (joiner.lost_times() != 0 && report_.ended && gaps.empty()) {
      gaps.push_back(fmt::format("the process ended before the times of {} were collected",
                                 counted(joiner.lost_times(), "finished command")));
    }
  }

  log::LogReader reader_;
  std::optional<LogDefinitions> definitions_;
  std::optional<Pauses> pauses_;
  InputReport report_;
  Time lifetime_ = 0;
  bool has_waits_ = false;
  std::vector<Time> earliest_starts_;
};

}  // namespace

std::unique_ptr<Input> open_log(const std::string& path) { return std::make_unique<LogInput>(path); }

}  // namespace clprof::input
