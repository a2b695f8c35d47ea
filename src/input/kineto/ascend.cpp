#include "input/kineto/ascend.hpp"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "input/formats.hpp"
#include "input/imported/torch_names.hpp"
#include "settings/ascii.hpp"
#include "support/units.hpp"

namespace clprof::input {
namespace {

bool has_one_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

// Zero if it has no digits.
uint32_t first_number_in(std::string_view text) {
  uint32_t number = 0;
  std::from_chars(std::ranges::find_if(text, [](char each) { return each >= '0' && each <= '9'; }),
                  text.end(), number);
  return number;
}

// A collective is named as "hcom_allReduce__868_0_1": its operation, a digest of its group, and two counts.
constexpr std::string_view kHccl = "hcom_", kCannCall = "AscendCL@";

void describe_collective(const JsonRecord& event, Work& work, Texts& texts) {
  const std::string_view name = event.text(Key::name), kernel = name.substr(0, name.find('_', kHccl.size())),
                         rest = settings::trimmed(name.substr(kernel.size()), "_");
  work.symbol = texts.add(kernel);
  // Its type is as "FP32" or "INT8", and its count is one rank's share, as NCCL's is.
  work.shape.bytes = static_cast<uint64_t>(std::max<int64_t>(event.number(Key::elements_in).value_or(0), 0)) *
                     (first_number_in(event.text(Key::element_type)) / 8);
  work.collective = {.bytes = work.shape.bytes,
                     .operation = texts.add(settings::lower_case(kernel.substr(kHccl.size()))),
                     .group = texts.add(rest.substr(0, rest.find('_'))),
                     .is_hccl = true};
}

}  // namespace

std::string sizes_as_list(std::string_view sizes) {
  if (sizes.find_first_of("0123456789") == sizes.npos) return "[]";
  std::string list = "[";
  for (size_t start = 0; start <= sizes.size();) {
    const size_t end = std::min(sizes.find(";\r\n", start), sizes.size());
    const std::string_view input = sizes.substr(start, end - start);
    const bool is_list = input.find(';') != input.npos;
    list.append(start == 0 ? "[" : ", [").append(is_list ? "[" : "");
    for (const char letter : settings::trimmed(input, ";"))
      letter == ';' ? list += "], [" : letter == ',' ? list += ", " : list += letter;
    list += is_list ? "]]" : "]";
    start = end + 3;
  }
  return list + "]";
}

bool AscendDialect::take(const JsonRecord& event, const Span& times) {
  const std::string_view name = event.text(Key::name), type = event.text(Key::task_type),
                         category = event.text(Key::category);
  using enum Task::Type;
  if (event.has(Key::task_type)) {
    // Where HCCL runs on the device's cores, its kernels are parts of a collective too.
    const bool is_control = name.starts_with(kHccl) || name.ends_with("AicpuKernel") || name == "AivKernel";
    take_task(event, times,
              {.work = {.symbol = texts_.add(name)},
               .type = is_control                                                 ? controls
                       : name.starts_with("MEMCPY")                               ? copies
                       : has_one_of(type, {"AI_", "_AIC", "_AIV", "DSA", "DVPP"}) ? computes
                       : has_one_of(type, {"EVENT", "NOTIFY", "Notify", "WAIT", "RECORD", "WRITE", "Write",
                                           "PLACE_HOLDER", "PROFIL", "MODEL", "LABEL", "STREAM", "MAINT"})
                           ? controls
                           : unknown});
  } else if (category.empty() && name.starts_with(kHccl)) {
    Task task{.type = exchanges};
    describe_collective(event, task.work, texts_);
    take_task(event, times, task);
    communicates_ = true;
  } else if (name.starts_with(kCannCall)) {
    has_cann_calls_ = true;
    if (name.substr(kCannCall.size()).starts_with("aclrt") &&
        has_one_of(name, {"Synchronize", "Malloc", "Free", "Memcpy"}) && !has_one_of(name, {"Async"})) {
      Span call = times;
      call.name = texts_.add(name.substr(kCannCall.size()));
      hold(call);
    }
  } else if (category != "enqueue" && category != "dequeue") {
    return is_spoken_ && category == "GC";
  }
  return is_spoken_ = true;
}

void AscendDialect::take_task(const JsonRecord& event, const Span& times, Task task) {
  task.place = {times.start, static_cast<uint64_t>(event.number(Key::pid).value_or(0)), times.thread};
  task.connection = event.number(Key::connection).value_or(-1);
  task.work.start = times.start;
  task.work.end = times.end;
  task.work.stream = times.thread;
  if (task.type == Task::Type::copies)
    task.work.kind = event.text(Key::task_type).starts_with("SDMA") ? Kind::copy_d2d : Kind::other;
  tasks_.add(task);
}

void AscendDialect::take_flow(const JsonRecord& event, uint32_t thread) {
  is_spoken_ = true;
  const std::string id(event.text(Key::id));
  const Flow* const half = half_flows_.find(id);
  Flow flow = half ? *half : Flow();
  Place& place = event.text(Key::phase) == "s" ? flow.launch : flow.task;
  place = {event.number(Key::start, 3).value_or(kNoTime),
           static_cast<uint64_t>(event.number(Key::pid).value_or(0)), thread};
  // An id is its task's start, so another stream's task may have it too.
  if (flow.launch.start != kNoTime && flow.task.start != kNoTime) flows_.add(std::exchange(flow, {}));
  half_flows_.set(id, flow);
}

void AscendDialect::hold(const Span& span) {
  if (!are_valid(span.start, span.end)) return file_.add(input_, span);
  if (span.role != Span::Role::call) torch_threads_.insert(span.thread);
  spans_.add(span);
}

// A collective is on a track of its own, and its parts are on the stream that carries it out.
void AscendDialect::join_tasks_to_flows() {
  constexpr size_t kMostAtOnce = 1024;
  struct Exchange {
    Task task;
    bool has_stream = false;
  };
  std::vector<Exchange> open;
  const auto close_before = [&](Time time) {
    std::erase_if(open, [&](Exchange& each) {
      if (each.task.work.end >= time && open.size() < kMostAtOnce) return false;
      constexpr uint32_t kAboveAnyStream = 100'000;
      if (!each.has_stream) each.task.work.stream += kAboveAnyStream;
      keep(each.task);
      return true;
    });
  };
  std::vector<Flow> flows;  // to the tasks that start now
  Recent<int64_t, Place> launches(1 << 12);
  tasks_.drain([&](Task task) {
    const Time now = task.place.start;
    close_before(now);
    std::erase_if(flows, [&](const Flow& each) { return each.task.start != now; });
    flows_.drain_while([&](Time start) { return start <= now; },
                       [&](const Flow& flow) {
                         if (flow.task.start == now && flows.size() < kMostAtOnce) flows.push_back(flow);
                       });
    // Of the tasks of one call, at times only the first has a flow.
    const bool is_connected = task.connection >= 0 && task.connection != UINT32_MAX;
    if (const auto flow = std::ranges::find(flows, task.place, &Flow::task); flow != flows.end()) {
      task.launch = flow->launch;
      if (is_connected) launches.set(task.connection, task.launch);
    } else if (const Place* const launch = launches.find(task.connection)) {
      task.launch = *launch;
    }
    if (task.type == Task::Type::exchanges) return open.push_back({task});
    const auto whole =
        std::ranges::find(open, task.connection, [](auto& each) { return each.task.connection; });
    if (whole == open.end() || !is_connected || task.type == Task::Type::computes) return keep(task);
    if (!std::exchange(whole->has_stream, true)) whole->task.work.stream = task.work.stream;
  });
  close_before(kNoTime);
}

void AscendDialect::keep(Task task) {
  if (task.type == Task::Type::controls) return;
  if (task.type == Task::Type::unknown && task.launch.start == kNoTime) return void(++unknown_tasks_);
  // A track's pid ends with its device: in five of ten bits after the process's, or once in two digits.
  const bool is_in_bits = input_.process.pid == 0 || task.place.pid >> 10 == input_.process.pid;
  const uint32_t device = task.work.device = task.place.pid % (is_in_bits ? 32 : 100);
  input_.devices.try_emplace(device, Device{.name = "Ascend NPU", .ordinal = device});
  launched_.add(task);
}

// Follows the host's threads, to number the calls in order and to tell them from operators and ranges.
class AscendDialect::HostWalk {
 public:
  explicit HostWalk(AscendDialect& dialect)
      : file_(dialect.file_),
        input_(dialect.input_),
        texts_(dialect.texts_),
        infers_waits_(!dialect.has_cann_calls_) {}

  void open(Span span) {
    Thread& thread = advance(span.thread, span.start);
    Open* const outer = thread.open.empty() ? nullptr : &thread.open.back();
    if (span.role == Span::Role::call) {
      if (outer && outer->span.role == Span::Role::call) outer->span.end = span.start;
      return add_call(thread, span);
    }
    constexpr size_t kMostOpen = 1024;
    if (thread.open.size() == kMostOpen) return;
    const std::string& name = texts_[span.name];
    const bool is_in_operator = outer && outer->is_in_operator;
    // Ranges have the operators' category, as have the spans of torch_npu's own functions.
    if (span.role == Span::Role::operation && span.link == 0 && !looks_like_operator(name))
      span.role = Span::Role::range;
    const bool is_word =
        std::ranges::all_of(name, [](unsigned char c) { return c == '_' || std::isalnum(c); });
    Open& opened = thread.open.emplace_back(Open{
        .span = span,
        .is_in_operator = is_in_operator || span.role > Span::Role::range,
        .is_inner = span.role == Span::Role::range && ((is_word && is_in_operator) || name == "empty_tensor"),
        .may_wait = infers_waits_ && (name == "aten::_local_scalar_dense" || name == "aten::copy_")});
    if (name == "record_event" || name == "wait_event" || name == "destroy_event") make_call(thread, opened);
    if (opened.may_wait) waits_.emplace(span.end, span.thread);
  }

  // Call after the spans that start with its launch.
  void launch(Task task) {
    Work& work = task.work;
    if (are_valid(task.launch.start, task.launch.start)) {
      const Span& call = call_at(task.launch);
      work.correlation = call.link;
      const std::string& name = texts_[call.name];
      if (work.kind == Kind::other) {
        work.kind = name.ends_with("host_to_device")   ? Kind::copy_h2d
                    : name.ends_with("device_to_host") ? Kind::copy_d2h
                                                       : Kind::other;
      }
      // A copy on the device holds nobody up.
      if (work.kind == Kind::kernel || work.kind == Kind::copy_d2d) {
        for (Open& each : threads_[call.thread].open) each.may_wait = false;
      }
      constexpr size_t kMostStreams = 2048;
      if (work.start != kNoTime && !work.collective.is_hccl && stream_ends_.size() < kMostStreams)
        stream_ends_[work.stream] = std::max(stream_ends_[work.stream], work.end);
    }
    if (is_copy(work.kind)) work.symbol = 0;
    input_.add(work);
  }

  void finish() {
    for (const auto& [id, thread] : threads_) advance(id, kNoTime);
  }

 private:
  struct Open {
    Span span;
    bool is_in_operator = false;  // or it is one
    bool is_inner = false;        // one of torch_npu's functions, which is left out unless it launches
    bool may_wait = false;
  };
  struct Thread {
    std::vector<Open> open;
    Span call;  // the latest
  };

  Thread& advance(uint32_t id, Time now) {
    // What an operator waited for was launched before its end, so no other thread may get ahead of that.
    while (!waits_.empty() && waits_.begin()->first < now) {
      const auto [end, waiting] = waits_.extract(waits_.begin()).value();
      close_before(threads_[waiting], end + 1);
    }
    close_before(threads_[id], now);
    return threads_[id];
  }

  void close_before(Thread& thread, Time now) {
    for (; !thread.open.empty(); thread.open.pop_back()) {
      const Open& last = thread.open.back();
      if (last.span.end > now || last.span.start == now) return;
      if (last.may_wait) infer_wait(thread, last.span);
      if (!last.is_inner) file_.add(input_, last.span);
    }
  }

  // The default level of detail has none of CANN's calls. But an operator that reads the device's memory, and
  // during which a stream ran dry, was waiting for that.
  void infer_wait(Thread& thread, const Span& operation) {
    const Time start = std::max(operation.start, thread.call.end);
    const auto ran_dry = [&](const auto& each) {
      return start < each.second && each.second <= operation.end;
    };
    if (std::ranges::none_of(stream_ends_, ran_dry)) return;
    add_call(thread, {.start = start,
                      .end = operation.end,
                      .thread = operation.thread,
                      .name = texts_.add("aclrtSynchronizeStream (inferred)")});
  }

  const Span& call_at(const Place& launch) {
    Thread& thread = advance(launch.thread, launch.start);
    if (thread.call.link != 0 && thread.call.start == launch.start) return thread.call;
    Open* const top = thread.open.empty() ? nullptr : &thread.open.back();
    const bool starts_here = top && top->span.start == launch.start;
    if (starts_here && top->span.role == Span::Role::range) {
      make_call(thread, *top);
    } else {
      add_call(thread, {.start = launch.start,
                        .end = launch.start,
                        .thread = launch.thread,
                        .name = starts_here ? top->span.name : texts_.add("launch")});
    }
    return thread.call;
  }

  void make_call(Thread& thread, Open& open) {
    open.span.role = Span::Role::call;
    open.span.link = ++calls_;
    open.span.detail = open.span.stack = 0;
    open.is_inner = false;
    thread.call = open.span;
  }

  void add_call(Thread& thread, Span call) {
    call.link = ++calls_;
    file_.add(input_, thread.call = call);
  }

  ImportedFile& file_;
  ImportedInput& input_;
  Texts& texts_;
  bool infers_waits_;
  uint64_t calls_ = 0;
  std::map<uint32_t, Thread> threads_;
  std::map<uint32_t, Time> stream_ends_;       // of what they have been given so far
  std::set<std::pair<Time, uint32_t>> waits_;  // the ends of operators that may wait, and their threads
};

// The trace does not have it. The profiler writes profiler_info_RANK.json above the trace's folder.
void AscendDialect::find_rank() {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path folder = fs::absolute(file_.location().path, error).lexically_normal().parent_path();
  for (fs::directory_iterator entry(folder.parent_path(), error), end;
       folder.filename() == kAscendFolder && !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with("profiler_info_")) return void(input_.process.rank = first_number_in(name));
  }
  if (!communicates_ || input_.devices.size() != 1) return;
  input_.process.rank = input_.devices.begin()->first;
  input_.is_rank_guessed = true;
}

void AscendDialect::finish() {
  if (!is_spoken_) return spans_.drain([&](const Span& span) { file_.add(input_, span); });
  input_.api = Api::ascendcl;
  input_.process.command = "python";
  join_tasks_to_flows();
  HostWalk walk(*this);
  const auto launch = [&](const Task& task) { walk.launch(task); };
  spans_.drain([&](const Span& span) {
    launched_.drain_while([&](Time start) { return start < span.start; }, launch);
    // The other threads only pass on what these have launched.
    if (torch_threads_.contains(span.thread)) walk.open(span);
  });
  launched_.drain(launch);
  walk.finish();
  find_rank();
  if (unknown_tasks_ != 0) file_.gap(counted(unknown_tasks_, "task") + " of an unknown type not read");
  if (!has_cann_calls_ && !torch_threads_.empty() && !input_.devices.empty())
    file_.lacks(
        "CANN's calls, so the host is known to wait only in .item() and in copies; profile with "
        "profiler_level=ProfilerLevel.Level1");
}

}  // namespace clprof::input
