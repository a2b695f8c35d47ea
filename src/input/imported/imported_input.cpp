#include "input/imported/imported_input.hpp"

#include <algorithm>
#include <charconv>

#include "input/formats.hpp"
#include "input/imported/call_join.hpp"
#include "input/imported/thread_walk.hpp"
#include "support/error.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/source_text.hpp"

namespace clprof::input {
namespace {

// A time past this, in the year 2001, is taken to count from the Unix epoch.
constexpr Time kWallClockFrom = 1'000'000'000'000'000'000;

uint64_t digest_of(auto... numbers) {
  uint64_t digest = 0;
  ((digest = (digest ^ digest >> 29 ^ static_cast<uint64_t>(numbers)) * 0x9e3779b97f4a7c15), ...);
  return digest ^ digest >> 32;
}

// Makes the records of a later file fit those of an earlier one.
struct Translation {
  Span operator()(Span span) const {
    move(span.start, span.end);
    rename(span.name, span.detail, span.stack);
    if (span.role == Span::Role::call) renumber(span.link);
    return span;
  }
  Work operator()(Work work) const {
    if (work.start != kNoTime) move(work.start, work.end);
    rename(work.symbol, work.collective.operation, work.collective.group, work.collective.members);
    renumber(work.correlation);
    return work;
  }
  CollectiveCall operator()(CollectiveCall call) const {
    move(call.start, call.end);
    rename(call.facts.operation, call.facts.group, call.facts.members);
    return call;
  }
  EventUse operator()(EventUse use) const {
    renumber(use.correlation, use.event);
    return use;
  }
  MemoryEvent operator()(MemoryEvent event) const {
    move(event.time);
    return event;
  }

  void move(auto&... times) const { ((times = std::clamp(times, first, last) + shift), ...); }
  void rename(auto&... names) const { ((names = names != 0 ? to.add(from[names]) : 0), ...); }
  void renumber(auto&... ids) const { ((ids += ids != 0 ? id_offset : 0), ...); }

  const Texts& from;
  Texts& to;
  Time first, last, shift;
  uint64_t id_offset;
};

struct OuterCallFirst {
  std::pair<Time, Time> operator()(const CollectiveCall& call) const { return {call.start, -call.end}; }
};

void walk_span(ThreadWalk& walk, const Span& span, ExternalSorter<CollectiveCall, OuterCallFirst>& calls) {
  calls.drain_while([&](const auto& key) { return key.first <= span.start; },
                    [&](const CollectiveCall& call) { walk.add(call); });
  walk.add(span);
}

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
  void operator()(Wait wait) const {
    shift(wait.time);
    visitor.wait(wait);
  }
  void operator()(Dependency wait) const {
    shift(wait.waiting.start, wait.waiting.end, wait.awaited.start, wait.awaited.end, wait.over);
    shift(wait.waiting.launched, wait.awaited.launched);
    visitor.dependency(wait);
  }
  void operator()(HostSample sample) const {
    shift(sample.start, sample.still_until, sample.end);
    visitor.host_sample(sample);
  }
  void operator()(const NcclKernel& kernel) const {
    auto [command, collective, series, bytes_of_all] = settled(kernel, groups);
    (*this)(command);
    if (command.status != Status::ok) return;
    shift(collective.start, collective.end, collective.launched);
    visitor.collective(collective);
  }
  void operator()(MemoryChange change) const {
    shift(change.time);
    visitor.memory(change);
  }
  void shift(auto&... times) const { ((times += times != kNoTime ? by : 0), ...); }

  Visitor& visitor;
  Time by;
  const InferredGroups& groups;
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
    last_correlation_ = std::max(last_correlation_, span.link);
  } else if (span.role == Span::Role::step) {
    const std::string_view name = (*texts_)[span.name], digits = name.substr(name.find('#') + 1);
    uint64_t number = 0;
    std::from_chars(digits.begin(), digits.end(), number);
    const auto [lowest, highest] = steps_.value_or(std::pair(number, number));
    steps_ = {std::min(lowest, number), std::max(highest, number)};
  }
  note_record(digest_of(span.start, span.end, span.thread));
  records_.add(span);
  return true;
}

void ImportedInput::add(Work work) {
  if (used_devices_.insert(work.device).second && used_devices_.size() > kMaxDevices)
    throw Error("{}: has over {} devices, which is too many", report_.path, kMaxDevices);
  if (are_valid(work.start, work.end)) {
    stream_order_.add(records_.size(), work);
  } else {
    work.start = kNoTime;
  }
  last_correlation_ = std::max(last_correlation_, work.correlation);
  note_record(digest_of(work.start, work.end, work.device, work.context, work.stream, work.shape.bytes));
  records_.add(work);
}

void ImportedInput::note_record(uint64_t digest) {
  if (identity_ == 0) first_digest_ = digest;
  identity_ += digest;
}

void ImportedInput::add(const MemoryEvent& event) {
  if (are_valid(event.time, event.time) && event.device < kMaxDevices) records_.add(event);
}

void ImportedInput::add(const CollectiveCall& call) {
  if (are_valid(call.start, call.end)) records_.add(call);
}

void ImportedInput::finish(const InputReport& file, uint64_t file_identity) {
  report_ = file;
  work_ = records_.size();
  // A copy may be packed or laid out in another way, so it is known by its records.
  identity_ = identity_ == 0
                  ? file_identity
                  : digest_of(identity_, texts_->digest(), clock_start, process.pid,
                              process.rank.value_or(UINT32_MAX), std::hash<std::string>()(process.host));
  if (process.pid == 0) {
    for (const auto& [number, device] : devices) identity_ += std::hash<std::string>()(device.label());
  }

  // ROCm's traces name the hardware queue, which several streams share.
  StreamOrder::Verdict commands = stream_order_.finish(api == Api::cuda);
  cover(commands.first, commands.last);
  impossible_ = std::move(commands.impossible);
  note_impossible();
  if (first_ > last_) first_ = last_ = 0;
  windows_ = {{first_, last_, is_cut_short && commands.last > first_ ? commands.last : kNoTime}};

  if (calls_ == 0 && !used_devices_.empty()) process.timing = std::max(process.timing, Timing::commands);
  if (first_ >= kWallClockFrom || clock_start < 0 || clock_start >= kLatestTime) clock_start = 0;
  process.start_wall_time = begins() >= kWallClockFrom ? begins() : 0;
}

void ImportedInput::note_impossible() {
  if (impossible_.empty()) return;
  const auto duration = [](const StreamOrder::Entry& each) { return each.end - each.start; };
  const StreamOrder::Entry& longest = *std::ranges::max_element(impossible_, {}, duration);
  const std::string name = longest.symbol != 0
                               ? symbols::shorten(symbols::demangle((*texts_)[longest.symbol]))
                               : std::string(default_name(longest.kind));
  report_.gaps.push_back(fmt::format(
      "'{}' is said to last {}, through other commands of its own stream; that is impossible, so its times "
      "are left out{}",
      name.substr(0, 100), format_duration(static_cast<double>(duration(longest))),
      impossible_.size() > 1 ? ", as are those of " + counted(impossible_.size() - 1, "more command") : ""));
}

void ImportedInput::drain_records(auto&& visit) {
  uint64_t place = 0;
  auto impossible = impossible_.begin();
  records_.replay([&]<class Record>(Record record) {
    if constexpr (std::is_same_v<Record, Work>) {
      if (impossible != impossible_.end() && impossible->record == place)
        record.start = kNoTime, ++impossible;
    }
    ++place;
    visit(record);
  });
  records_.clear();
  impossible_.clear();
}

bool ImportedInput::precedes(const ImportedInput& later) const {
  return ends() <= later.begins() && later.ends() - kLongestRun < begins();
}

// A new profiler numbers its steps from zero again, as does a new process in a container that has the same
// pid.
bool ImportedInput::is_continued_by(const ImportedInput& later) const {
  return process.pid != 0 && api == later.api && process.timing == later.process.timing &&
         has_wall_clock() == later.has_wall_clock() && precedes(later) &&
         (!steps_ || !later.steps_ || steps_->second < later.steps_->first);
}

void ImportedInput::append(ImportedInput& later) {
  const Translation translated{
      *later.texts_, *texts_, later.first_, later.last_, later.clock_start - clock_start, last_correlation_};
  later.drain_records([&](const auto& record) { records_.add(translated(record)); });
  Window& window = windows_.emplace_back(later.windows_.front());
  translated.move(window.first, window.last);
  if (window.known_until != kNoTime) translated.move(window.known_until);
  last_ = window.last;
  work_ = records_.size();
  graph_captures += later.graph_captures;
  graph_launches += later.graph_launches;
  last_correlation_ += later.last_correlation_;
  if (later.steps_) steps_ = later.steps_;
  has_one_group &= later.has_one_group;
  is_cut_short |= later.is_cut_short;
  used_devices_.merge(later.used_devices_);
  devices.merge(later.devices);
  process.calling_threads.merge(later.process.calling_threads);
  process.thread_names.merge(later.process.thread_names);

  const InputReport& more = later.report_;
  report_.file_size += more.file_size;
  for (const std::string& gap : more.gaps)
    report_.gaps.push_back(fmt::format("continued in {}: {}", more.path, gap));
  std::ranges::copy(more.notices, std::back_inserter(report_.notices));
  for (const std::string& lack : more.lacks) {
    if (std::ranges::count(report_.lacks, lack) == 0) report_.lacks.push_back(lack);
  }
}

// torch.compile replays a graph once as it captures it.
bool ImportedInput::has_captures_for(const ImportedInput& later) const {
  return graph_captures != 0 && graph_launches <= graph_captures && later.graph_captures == 0 &&
         (later.graph_launches != 0 || graph_launches == 0) && process.pid != 0 && api == later.api &&
         precedes(later);
}

void ImportedInput::take_captures(const ImportedInput& earlier) {
  const Translation translated{
      *earlier.texts_, *texts_, earlier.first_, earlier.last_, earlier.clock_start - clock_start, 0};
  earlier.records_.replay([&]<class Record>(const Record& record) {
    if constexpr (std::is_same_v<Record, Span> || std::is_same_v<Record, CollectiveCall>)
      captured_.add(translated(record));
  });
  captured_in_ = {std::min(captured_in_.first, earlier.first_ + translated.shift),
                  std::max(captured_in_.second, earlier.last_ + translated.shift)};
  capture_files_.push_back(earlier.report_.path);
  for (const std::string& gap : earlier.report_.gaps)
    notice(fmt::format("{}: {}", earlier.report_.path, gap));
}

void ImportedInput::walk_captures(Model& model, CallJoin& join, OpenCollectives& collectives) {
  if (captured_.size() == 0) return;
  ExternalSorter<Span, OuterFirst> spans(16 << 20);
  ExternalSorter<CollectiveCall, OuterCallFirst> collective_calls(2 << 20);
  captured_.replay([&]<class Record>(const Record& record) {
    if constexpr (std::is_same_v<Record, Span>) {
      spans.add(record);
    } else {
      collective_calls.add(record);
    }
  });
  captured_.clear();
  Assembly assembly(model, *in_model_, *texts_, report_.path,
                    {api, devices, captured_in_.first, captured_in_.second}, events_);
  ThreadWalk walk(assembly, join, collectives, ThreadWalk::Of::earlier_file);
  spans.drain([&](const Span& span) { walk_span(walk, span, collective_calls); });
}

void ImportedInput::survey(Model& model, Progress& progress) {
  process.command = symbols::shown_command(process.command);
  process.is_windowed = windows_.size() > 1;
  if (process.is_windowed) {
    notice(fmt::format("{}: its process goes on in {}; they are read as one, without the time between them",
                       report_.path, counted(windows_.size() - 1, "later file")));
  }
  report_.process = in_model_ = &model.add(std::move(process));
  Assembly assembly(model, *in_model_, *texts_, report_.path, {api, devices, first_, last_}, events_);
  OpenCollectives collectives, captured_collectives;
  CapturedGraphs captures(assembly);
  CollectiveNumbering numbering(assembly, *groups_, captures, {begins(), has_one_group});
  CallJoin join(assembly, numbering, captures);
  walk_captures(model, join, captured_collectives);
  walk_threads(assembly, join, collectives, progress);
  const Joined joined = join.run();
  series_ = numbering.series();
  state_gaps(joined);
  state_replays(joined, !captures.is_empty());
  state_lacks(joined, assembly);
  assembly.find_lines();

  for (const Device* device : assembly.devices()) report_.clocks.push_back({device});
  in_model_->end = assembly.on_axis(last_);
  for (const Window& window : windows_)
    in_model_->recorded.emplace_back(assembly.on_axis(window.first),
                                     assembly.on_axis(std::min(window.last, window.known_until)));
  if (windows_.back().known_until == kNoTime) in_model_->recorded.back().second = kNoTime;
  texts_.reset();
}

void ImportedInput::walk_threads(Assembly& assembly, CallJoin& join, OpenCollectives& collectives,
                                 Progress& progress) {
  ExternalSorter<Span, OuterFirst> spans(16 << 20);
  ExternalSorter<MemoryEvent, EventTime> memory(4 << 20);
  ExternalSorter<CollectiveCall, OuterCallFirst> collective_calls(2 << 20);
  drain_records([&]<class Record>(Record record) {
    if constexpr (std::is_same_v<Record, Span>) {
      // A span may reach out of its window. Those of later files were cut to theirs when they were added.
      if (windows_.size() > 1 && record.start < windows_[1].first) {
        record.start = std::min(record.start, windows_[0].last);
        record.end = std::min(record.end, windows_[0].last);
      }
      spans.add(record);
    } else if constexpr (std::is_same_v<Record, MemoryEvent>) {
      // ROCm's allocator numbers the devices from zero, and its kernels do not.
      if (api == Api::hip && used_devices_.size() == 1) record.device = *used_devices_.begin();
      memory.add(record);
    } else if constexpr (std::is_same_v<Record, CollectiveCall>) {
      collective_calls.add(record);
    } else {
      join.add(record);
    }
  });
  progress.advance(work_ - spans.size());

  ThreadWalk walk(assembly, join, collectives);
  const auto add_memory_before = [&](Time limit) {
    memory.drain_while([&](Time time) { return time < limit; },
                       [&](const MemoryEvent& event) { walk.add(event); });
  };
  for (auto window = windows_.begin(); window != windows_.end(); ++window) {
    const Time next = window + 1 != windows_.end() ? window[1].first : kNoTime;
    spans.drain_while([&](const auto& key) { return std::get<0>(key) < next; },
                      [&](const Span& span) {
                        add_memory_before(span.start);
                        walk_span(walk, span, collective_calls);
                        progress.advance(1);
                      });
    add_memory_before(next);
    if (next != kNoTime) walk.pause(assembly.on_axis(window->last), assembly.on_axis(next));
  }
  walk.finish();
}

void ImportedInput::state_gaps(const Joined& joined) {
  const auto gap = [&](uint64_t count, std::string_view noun, std::string_view words) {
    if (count != 0) report_.gaps.push_back(fmt::format(fmt::runtime(words), counted(count, noun)));
  };
  gap(is_cut_short ? 0 : joined.lost_kernels, "kernel", "it has no record of {} that it launched");
  gap(joined.repeated_commands, "command", "it repeats {}; each is counted once");
  gap(joined.clashing_calls, "call",
      "it has {} with the correlation id of another, as when the traces of several processes are joined; "
      "give "
      "each one's own file");
}

void ImportedInput::state_replays(const Joined& joined, bool has_captures) {
  if (!capture_files_.empty()) {
    const size_t more = capture_files_.size() - 1;
    notice(fmt::format("{}{}: read only for the graphs captured there, which describe {} of the {} in {}",
                       capture_files_.front(), more != 0 ? " and " + counted(more, "more file") : "",
                       format_count(joined.described), counted(joined.replayed, "replayed command"),
                       report_.path));
  }
  if (graph_launches != 0 && joined.replayed > joined.described) {
    const std::string bare = counted(joined.replayed - joined.described, "replayed command");
    report_.lacks.push_back(
        has_captures
            ? fmt::format("a capture that is sure to be that of {}, so those have only the line and the "
                          "operator that launched their graph",
                          bare)
            : fmt::format("the captures of its graphs, so the line and the operator of {} are only those of "
                          "the launch; give a trace of the capture too",
                          bare));
  }
  if (joined.partly_described != 0) {
    report_.lacks.push_back(fmt::format(
        "a way to tell apart the captures that fit {}, so those have only the shapes, modules and lines that "
        "all of them agree on",
        counted(joined.partly_described, "replayed command")));
  }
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
  lack(joined.queued_kernels != 0 && !is_cut_short,
       fmt::format("the records of {} that it launched last, which may not have run before it ended",
                   counted(joined.queued_kernels, "kernel")));
  lack(joined.has_unknown_waits && assembly.queue_count() > 1,
       "what its streams waited for, so such a wait may show as launch latency");
  lack(std::ranges::any_of(assembly.devices(), [](const Device* each) { return each->compute_units == 0; }),
       fmt::format("the properties of its devices, so there is no advice on filling them{}",
                   api == Api::cuda ? " or on their tensor cores" : ""));
  lack(is_rank_guessed,
       "its rank, so the number of its device stands for that, which is right on one host; give the folders "
       "that the profiler wrote");
}

void ImportedInput::state_inferred_groups() {
  if (!groups_->has_several_ranks()) return;
  const auto is_matched = [&](uint64_t series) { return groups_->is_of_all_ranks(series); };
  if (std::ranges::any_of(series_, is_matched))
    report_.lacks.emplace_back(
        "the process groups of some collectives, which are matched across all ranks by their order and their "
        "times");
  if (!std::ranges::all_of(series_, is_matched))
    report_.lacks.emplace_back(
        "the process groups of some collectives that cannot be shown to be among all ranks, so it cannot "
        "tell who was waited for in those");
}

Epoch ImportedInput::epoch() const { return {.wall_time = in_model_->start_wall_time}; }

void ImportedInput::begin_at(Time start) {
  groups_->settle();  // every input has been surveyed by now
  state_inferred_groups();
  in_model_->start = start;
  for (auto& [from, until] : in_model_->recorded) {
    from += start;
    if (until != kNoTime) until += start;
  }
  in_model_->end += start;
}

void ImportedInput::read(Visitor& visitor, Progress& progress) {
  const Shifted show{visitor, in_model_->start, *groups_};
  uint64_t left = work_;
  events_.replay([&](const auto& event) {
    show(event);
    if (left != 0) --left, progress.advance(1);
  });
  progress.advance(left);
}

}  // namespace clprof::input
