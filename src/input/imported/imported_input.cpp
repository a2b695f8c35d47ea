#include "input/imported/imported_input.hpp"

#include <algorithm>

#include "input/formats.hpp"
#include "input/imported/call_join.hpp"
#include "input/imported/thread_walk.hpp"
#include "support/error.hpp"
#include "support/units.hpp"
#include "symbols/source_text.hpp"

namespace clprof::input {
namespace {

// A time past this, in the year 2001, is taken to count from the Unix epoch.
constexpr Time kWallClockFrom = 1'000'000'000'000'000'000;

struct OuterFirst {
  std::tuple<Time, Time, Span::Role> operator()(const Span& span) const {
    return {span.start, -span.end, span.role};
  }
};

struct EventTime {
  Time operator()(const MemoryEvent& event) const { return event.time; }
};

// Shows events to a visitor, at their place on the run's axis.
struct Shifted {
  void operator()(Command command) const {
    shift(command.call_start, command.call_end, command.start);
    visitor.command(command);
  }
  void operator()(HostCall call) const {
    shift(call.start, call.end);
    visitor.host_call(call);
  }
  void operator()(Dependency wait) const {
    shift(wait.waiting.start, wait.waiting.end, wait.awaited.start, wait.awaited.end, wait.over);
    visitor.dependency(wait);
  }
  void operator()(HostSample sample) const {
    shift(sample.start, sample.still_until, sample.end);
    visitor.host_sample(sample);
  }
  void operator()(Collective collective) const {
    shift(collective.start, collective.end);
    visitor.collective(collective);
  }
  void operator()(MemoryChange change) const {
    shift(change.time);
    visitor.memory(change);
  }
  void shift(auto&... times) const { ((times += times != kNoTime ? by : 0), ...); }

  Visitor& visitor;
  Time by;
};

}  // namespace

void ImportedInput::cover(Time start, Time end) {
  first_ = std::min(first_, start);
  last_ = std::max(last_, end);
}

bool ImportedInput::add(const Span& span) {
  const Time known_until = span.end != kNoTime ? span.end : span.start;
  if (!are_valid(span.start, known_until)) return false;
  if (!span.is_python()) cover(span.start, known_until);
  if (span.role == Span::Role::call) {
    ++calls_;
    process.calling_threads.insert(span.thread);
  }
  records_.add(span);
  return true;
}

void ImportedInput::add(Work work) {
  if (used_devices_.insert(work.device).second && used_devices_.size() > kMaxDevices)
    throw Error("{}: has over {} devices, which is too many", report_.path, kMaxDevices);
  if (are_valid(work.start, work.end)) {
    cover(work.start, work.end);
    last_of_work_ = std::max(last_of_work_, work.end);
  } else {
    work.start = kNoTime;
  }
  records_.add(work);
}

void ImportedInput::add(const MemoryEvent& event) {
  if (are_valid(event.time, event.time) && event.device < kMaxDevices) records_.add(event);
}

void ImportedInput::finish(const InputReport& file, uint64_t identity) {
  report_ = file;
  identity_ = identity;
  work_ = records_.size();
  if (first_ > last_) first_ = last_ = 0;
  if (calls_ == 0 && !used_devices_.empty()) process.timing = std::max(process.timing, Timing::commands);
  if (first_ < kWallClockFrom && (clock_start < 0 || clock_start >= kLatestTime)) clock_start = 0;
  const Time wall_time = first_ + (first_ < kWallClockFrom ? clock_start : 0);
  process.start_wall_time = wall_time >= kWallClockFrom ? wall_time : 0;
}

void ImportedInput::survey(Model& model, Progress& progress) {
  process.command = symbols::shown_command(process.command);
  report_.process = in_model_ = &model.add(std::move(process));
  Assembly assembly(model, *in_model_, *texts_, report_.path, {api, devices, first_, last_}, events_);
  CallJoin join(assembly);
  ExternalSorter<Span, OuterFirst> spans(16 << 20);
  ExternalSorter<MemoryEvent, EventTime> memory(4 << 20);
  records_.replay([&]<class Record>(const Record& record) {
    if constexpr (std::is_same_v<Record, Span>) {
      spans.add(record);
    } else if constexpr (std::is_same_v<Record, MemoryEvent>) {
      // ROCm's allocator numbers the devices from zero, and its kernels do not.
      MemoryEvent event = record;
      if (api == Api::hip && used_devices_.size() == 1) event.device = *used_devices_.begin();
      memory.add(event);
    } else {
      join.add(record);
    }
  });
  records_.clear();
  progress.advance(work_ - spans.size());
  {
    ThreadWalk walk(assembly, join);
    const auto add_event = [&](const MemoryEvent& event) { walk.add(event); };
    spans.drain([&](const Span& span) {
      memory.drain_while([&](Time time) { return time < span.start; }, add_event);
      walk.add(span);
      progress.advance(1);
    });
    memory.drain(add_event);
    walk.finish();
  }
  state_lacks(join.run(), assembly);
  assembly.find_lines();

  for (const Device* device : assembly.devices()) report_.clocks.push_back({device});
  in_model_->end = assembly.on_axis(last_);
  const bool ends_early = is_cut_short && last_of_work_ > first_;
  in_model_->recorded = {{0, ends_early ? assembly.on_axis(last_of_work_) : kNoTime}};
  texts_.reset();
}

void ImportedInput::state_lacks(const Joined& joined, const Assembly& assembly) {
  const auto lack = [&](bool is_so, std::string text) {
    if (is_so) report_.lacks.push_back(std::move(text));
  };
  lack(in_model_->timing == Timing::durations,
       "timestamps, so it cannot tell how busy the device was, what overlapped, or how long a step took");
  lack(in_model_->timing == Timing::commands,
       "the host's calls, so it cannot tell why the device idled, or what came before the first command and "
       "after the last");
  lack(in_model_->timing == Timing::whole && joined.commands_without_call != 0,
       fmt::format("the calls that launched {}, so those have no line or range, and the idle time before "
                   "them has no known cause",
                   counted(joined.commands_without_call, "command")));
  lack(joined.has_unknown_waits && assembly.queue_count() > 1,
       "what its streams waited for, so such a wait may show as launch latency");
  lack(std::ranges::any_of(assembly.devices(), [](const Device* each) { return each->compute_units == 0; }),
       "the properties of its devices, so there is no advice on filling them or on their tensor cores");
}

Epoch ImportedInput::epoch() const { return {.wall_time = in_model_->start_wall_time}; }

void ImportedInput::begin_at(Time start) {
  auto& [from, until] = in_model_->recorded.front();
  from = in_model_->start = start;
  if (until != kNoTime) until += start;
  in_model_->end += start;
}

void ImportedInput::read(Visitor& visitor, Progress& progress) {
  const Shifted show{visitor, in_model_->start};
  uint64_t left = work_;
  events_.replay([&](const auto& event) {
    show(event);
    if (left != 0) --left, progress.advance(1);
  });
  progress.advance(left);
}

}  // namespace clprof::input
