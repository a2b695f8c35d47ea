// The JSON that torch.profiler writes, through its library Kineto, as an input.
#include <fmt/core.h>

#include <utility>

#include "input/formats.hpp"
#include "input/imported/python_stack.hpp"
#include "input/imported/torch_names.hpp"
#include "input/kineto/ascend.hpp"
#include "input/kineto/collective_facts.hpp"
#include "input/kineto/json_records.hpp"
#include "input/text/transfer_names.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace clprof::input {
namespace {

enum class Category : uint8_t {
  kernel,
  copy,
  fill,
  call,
  operation,
  annotation,
  either,
  python,
  wait,
  window,
  ignored,
  unknown
};

// The capitals are those of 2021.
Category category_named(std::string_view name) {
  using enum Category;
  static const tsl::robin_map<std::string_view, Category> kNames{
      {"kernel", kernel},          {"Kernel", kernel},
      {"gpu_memcpy", copy},        {"Memcpy", copy},
      {"gpu_memset", fill},        {"Memset", fill},
      {"cuda_runtime", call},      {"cuda_driver", call},
      {"xpu_runtime", call},       {"xpu_driver", call},
      {"Runtime", call},           {"cpu_op", operation},
      {"Operator", either},        {"user_annotation", annotation},
      {"python_function", python}, {"cuda_sync", wait},
      {"Trace", window},           {"gpu_user_annotation", ignored},
      {"overhead", ignored},       {"external_correlation", ignored}};
  const auto found = kNames.find(name);
  return found != kNames.end() ? found->second : unknown;
}

// A number, or in old traces a string that ends with one: "stream 7".
uint32_t id_in(std::string_view text) {
  return static_cast<uint32_t>(scaled_decimal(text.substr(text.rfind(' ') + 1), 0).value_or(0));
}

class KinetoReader {
 public:
  explicit KinetoReader(ImportedFile& file) : file_(file), input_(file.process()), texts_(file.texts()) {}

  void read() {
    trace_.read(file_);
    ascend_.finish();
    const JsonRecord& about = trace_.about;
    if (!about.has(Key::schema) && !has_kinetos_ids_ && !ascend_.is_spoken()) {
      throw Error("{}: is {}, but not a trace of torch.profiler's", file_.path(),
                  trace_.has_events ? "a Chrome trace" : "JSON");
    }
    if (!trace_.has_events)
      throw Error("{}: has no traceEvents; it may have been cut short before them", file_.path());
    if (about.has(Key::schema) && about.number(Key::schema) != 1)
      file_.gap(fmt::format("its schemaVersion is '{}', and clprof knows only 1",
                            about.text(Key::schema).substr(0, 20)));
    input_.is_cut_short = trace_.is_cut_short;
    input_.clock_start = about.number(Key::base_time).value_or(0);
    input_.process.host = about.text(Key::host_name).substr(0, kLongestName);
    if (about.number(Key::rank) >= 0) input_.process.rank = about.count(Key::rank);
    input_.process.world_size = about.count(Key::world_size);
    input_.has_one_group = about.number(Key::group_count) == 1;
    if (python_.first <= window_.second && window_.first <= python_.second)
      input_.cover(std::max(python_.first, window_.first), std::min(python_.second, window_.second));
    name_devices();
    state_lacks();
  }

 private:
  void take_device(const JsonRecord& record) {
    if (input_.devices.size() == kMaxDevices) return;
    input_.devices[record.count(Key::id)] = {
        .name = std::string(record.text(Key::name).substr(0, kLongestName)),
        .ordinal = record.count(Key::id),
        .compute_units = record.count(Key::compute_units),
        .memory_bytes = static_cast<uint64_t>(record.number(Key::memory).value_or(0)),
        .compute_capability = record.count(Key::major) * 10 + record.count(Key::minor)};
  }

  void take_event(const JsonRecord& event) {
    const std::string_view phase = event.text(Key::phase);
    if (phase == "M") return take_label(event);
    if (phase == "i" && event.has(Key::device_type)) return take_memory(event);
    if (phase.size() != 1 && event.has(Key::duration)) return take_unknown(event.text(Key::category));
    if ((phase == "s" || phase == "f") && event.text(Key::category) == "async_npu")
      return ascend_.take_flow(event, id_in(event.text(Key::thread)));
    if (phase != "X" && phase != "B") return;
    has_kinetos_ids_ |=
        event.has(Key::external_id) || event.has(Key::correlation) || event.has(Key::sequence);
    const std::optional<Time> start = event.number(Key::start, 3), duration = event.number(Key::duration, 3);
    const bool has_times = start > 0 && start < kLatestTime && duration >= 0 && duration < kLongestRun;
    const Span span{.start = has_times ? *start : kNoTime,
                    .end = has_times ? *start + *duration : 0,
                    .thread = id_in(event.text(Key::thread))};
    switch (const Category category =
                phase == "X" ? category_named(event.text(Key::category)) : Category::unknown) {
      case Category::kernel:
      case Category::copy:
      case Category::fill: return take_work(event, category, span);
      case Category::call: return take_call(event, span);
      case Category::operation: return take_operation(event, Said::operation, span);
      case Category::annotation: return take_operation(event, Said::range, span);
      case Category::either: return take_operation(event, Said::either, span);
      case Category::python: return take_python(event, span);
      case Category::wait: return take_wait(event);
      case Category::window: return widen(window_, span);
      case Category::ignored: return;
      case Category::unknown:
        if (phase == "X" && ascend_.take(event, span)) return;
        return take_unknown(event.text(Key::category));
    }
  }

  // The host's tensors are left out, as they are in our own logs.
  void take_memory(const JsonRecord& event) {
    constexpr uint32_t kCuda = 1, kHip = 6, kXpu = 12;
    const std::optional<Time> time = event.number(Key::start, 3);
    const int64_t bytes = event.number(Key::changed_bytes).value_or(0);
    const bool has_failed = event.text(Key::name) == "[OutOfMemory]";
    const uint32_t type = event.count(Key::device_type);
    if (!time || (type != kCuda && type != kHip && type != kXpu)) return;
    if (!has_failed && !event.has(Key::address))
      return file_.lacks("the addresses of its tensors, so it cannot tell who held the memory");
    using Type = MemoryEvent::Type;
    input_.add(MemoryEvent{.type = has_failed  ? Type::failure
                                   : bytes > 0 ? Type::allocation
                                               : Type::release,
                           .kind = Memory::tensor,
                           .time = *time,
                           .address = static_cast<uint64_t>(event.number(Key::address).value_or(0)),
                           .bytes = static_cast<uint64_t>(std::max<int64_t>(bytes, 0)),
                           .allocated = event.number(Key::total_allocated).value_or(-1),
                           .reserved = event.number(Key::total_reserved).value_or(-1),
                           .thread = id_in(event.text(Key::thread)),
                           .device = event.count(Key::device_id)});
  }

  void take_unknown(std::string_view category) {
    constexpr size_t kMostNamed = 8;
    const std::string name(category.substr(0, kLongestName));
    ++unread_[unread_.size() < kMostNamed || unread_.contains(name) ? name : "others"];
  }

  void take_label(const JsonRecord& event) {
    const std::string_view label = event.text(Key::arg_name).substr(0, kLongestName);
    const uint32_t thread = id_in(event.text(Key::thread));
    if (event.text(Key::name) == "process_name") input_.process.command = label;
    // "thread 12 (pt_autograd_0)"
    if (const size_t open = label.find('('); event.text(Key::name) == "thread_name" && label.ends_with(')') &&
                                             open != std::string_view::npos &&
                                             input_.process.calling_threads.contains(thread))
      input_.process.thread_names[thread] = label.substr(open + 1, label.size() - open - 2);
  }

  void take_work(const JsonRecord& event, Category category, const Span& times) {
    const std::string_view name = event.text(Key::name);
    const auto ends = category == Category::copy ? ends_of_intel_copy(name) : std::nullopt;
    Work work{.kind = category == Category::kernel ? Kind::kernel
                      : category == Category::fill ? Kind::fill
                      : ends                       ? kind_of_copy(ends->first, ends->second)
                                                   : kind_of_transfer(name),
              .start = times.start,
              .end = times.end,
              .correlation = static_cast<uint64_t>(event.number(Key::correlation).value_or(0)),
              // Static and dynamic shared memory are given as one.
              .shape = {.bytes = static_cast<uint64_t>(event.number(Key::bytes).value_or(0)),
                        .dynamic_shared = event.count(Key::shared_memory)},
              .device = event.has(Key::device) ? event.count(Key::device) : id_in(event.text(Key::pid)),
              .context = event.count(Key::context),
              .stream = event.has(Key::stream) ? event.count(Key::stream) : times.thread,
              .graph = event.count(Key::graph),
              .registers = event.count(Key::registers)};
    if (work.kind == Kind::kernel || work.kind == Kind::other) work.symbol = texts_.add(name);
    // "Memcpy HtoD (Pageable -> Device)", or "Memset (Device)"
    if (category != Category::kernel) work.to_memory = memory_named(name.substr(name.find_last_of("( ") + 1));
    if (category == Category::copy) work.from_memory = memory_named(name.substr(name.find('(') + 1));
    if (ends) std::tie(work.from_memory, work.to_memory) = *ends;
    const std::vector<std::string_view> grid = items_in(event.text(Key::grid)),
                                        block = items_in(event.text(Key::block));
    for (size_t axis = 0; axis < std::min({grid.size(), block.size(), size_t{3}}); ++axis)
      work.set_grid(axis, id_in(grid[axis]), id_in(block[axis]));
    if (event.has(Key::group_size)) {
      work.collective = stated_collective(event, texts_);
      work.shape.bytes = work.collective.message_size(work.collective.ranks);
    }
    used_devices_.insert(work.device);
    input_.add(work);
  }

  void take_call(const JsonRecord& event, Span span) {
    const std::string_view name = event.text(Key::name);
    if (name.starts_with("hip")) input_.api = Api::hip;
    if (event.text(Key::category).starts_with("xpu")) input_.api = Api::sycl;
    const uint32_t pid = id_in(event.text(Key::pid));
    if (std::exchange(calling_pid_, pid).value_or(pid) != pid)
      file_.gap("it joins the traces of several processes, which are read as one; give each one's own file");
    input_.graph_captures += name.ends_with("StreamEndCapture");
    input_.graph_launches += name.ends_with("GraphLaunch");
    span.name = texts_.add(name);
    if (event.has(Key::launched_kernel)) span.detail = texts_.add(event.text(Key::launched_kernel));
    span.link = event.number(Key::correlation).value_or(0);
    add(event, span);
  }

  void take_operation(const JsonRecord& event, Said said, Span span) {
    if (const auto sequence = event.number(Key::sequence); sequence >= 0)
      span.link = static_cast<uint64_t>(*sequence) + 1;
    span.number = event.count(Key::forward_thread);
    // For a while, ranges had the operators' category.
    const std::string_view name = event.text(Key::name);
    const bool is_pytorchs_range = name.starts_with(kDataLoaderPrefix) || name.starts_with("Optimizer.");
    name_torch_span(span, name, is_pytorchs_range ? Said::range : said, texts_);
    if (span.role == Span::Role::operation && event.has(Key::sizes)) {
      const std::string_view sizes = event.text(Key::sizes);
      sizes.starts_with('[') ? set_inputs(span, sizes, event.text(Key::values), texts_)
                             : set_inputs(span, sizes_as_list(sizes), "", texts_);
    }
    span.stack = texts_.add(event.text(Key::stack));
    has_stacks_of_operators_ |= span.stack != 0;
    has_operators_ = true;
    if (const auto collective = collective_launched_in(event, texts_))
      input_.add(CollectiveCall{span.start, span.end, span.thread, *collective});
    add(event, span);
  }

  void take_python(const JsonRecord& event, Span span) {
    constexpr std::string_view kModule = "nn.Module: ";
    const std::string_view name = event.text(Key::name), caller = event.text(Key::called_from);
    span.callers_line = id_in(caller.substr(caller.rfind(':') + 1));
    has_callers_lines_ |= span.callers_line != 0;
    if (name.starts_with(kModule)) {
      span.role = Span::Role::module;
      span.name = texts_.add(name.substr(kModule.size()));
    } else if (const auto call = PythonCall::from(name)) {
      span.role = Span::Role::function;
      span.name = texts_.add(call->function);
      span.detail = texts_.add(call->file);
      span.number = call->line;
    } else if (span.callers_line != 0) {
      span.role = Span::Role::built_in;
    } else {
      // "<built-in method relu of type object at 0x7f21>" is no frame.
      if (!name.starts_with('<')) take_unknown(event.text(Key::category));
      return;
    }
    // A call that had not returned when the profiler stopped may have no end.
    if (span.start == kNoTime && event.number(Key::start, 3) > 0)
      std::tie(span.start, span.end) = std::pair(*event.number(Key::start, 3), kNoTime);
    widen(python_, span);
    add(event, span);
  }

  // Where it does not name the call that recorded the event, that is taken to be just before the wait.
  void take_wait(const JsonRecord& event) {
    const auto call = static_cast<uint64_t>(event.number(Key::correlation).value_or(0));
    using Type = EventUse::Type;
    const std::string_view name = event.text(Key::name);
    if (name == "Stream Sync")
      return input_.add(EventUse{call, 0, event.count(Key::stream), Type::host_awaits_stream});
    if ((name != "Stream Wait Event" && name != "Event Sync") || event.number(Key::awaited_stream) < 0)
      return;
    const int64_t record = event.number(Key::awaited_record).value_or(0);
    input_.add(
        EventUse{record > 0 ? static_cast<uint64_t>(record) : call, call, event.count(Key::awaited_stream)});
    input_.add(EventUse{call, call, event.count(Key::stream),
                        name == "Event Sync" ? Type::host_awaits_event : Type::stream_awaits_event});
  }

  void add(const JsonRecord& event, const Span& span) {
    if (input_.process.pid == 0) input_.process.pid = id_in(event.text(Key::pid));
    // Kineto begins with its schema, and numbers its operators. torch_npu does neither.
    const bool may_be_ascends = event.text(Key::category) == "cpu_op" && !trace_.about.has(Key::schema) &&
                                !event.has(Key::external_id);
    may_be_ascends ? ascend_.hold(span) : file_.add(input_, span);
  }

  static void widen(std::pair<Time, Time>& extent, const Span& span) {
    if (span.start < kLatestTime)
      extent = {std::min(extent.first, span.start), std::max(extent.second, span.end)};
  }

  // ROCm numbers its events' devices after the processors, and the properties from zero.
  void name_devices() {
    std::map<uint32_t, Device>& devices = input_.devices;
    if (!devices.empty() && devices.begin()->second.name.starts_with("AMD")) input_.api = Api::hip;
    if (!devices.empty() && devices.begin()->second.name.starts_with("Intel")) input_.api = Api::sycl;
    for (auto& [number, device] : devices) device.api = input_.api;
    if (input_.api != Api::hip || devices.empty()) return;
    Device any = devices.begin()->second;
    any.compute_capability = 0;
    const bool are_alike =
        std::ranges::all_of(devices, [&](const auto& each) { return each.second.name == any.name; });
    devices.clear();
    for (const uint32_t number : are_alike ? used_devices_ : std::set<uint32_t>())
      (devices[number] = any).ordinal = number;
  }

  void state_lacks() {
    // These are the vendor's analyses, and the steps inside its calls and collectives.
    if (ascend_.is_spoken()) unread_.erase("");
    for (const auto& [category, count] : unread_) {
      file_.gap(fmt::format("{} {} not read", counted(count, "event"),
                            category.empty() ? "with no category" : "of the category '" + category + "'"));
    }
    const bool has_python = python_.first != kNoTime;
    if (!input_.uses_a_device() && unread_.empty() && !input_.is_cut_short)
      file_.notice(
          fmt::format("has no kernels or copies; profile with ProfilerActivity.{} among the activities",
                      traits(input_.api).activity));
    if (!has_operators_ && !input_.is_cut_short)
      file_.lacks("operators; profile with ProfilerActivity.CPU among the activities");
    if (!has_python && !has_stacks_of_operators_)
      file_.lacks("Python stacks, so no command has a line or a module; profile with with_stack=True");
    if (!has_python && has_stacks_of_operators_)
      file_.lacks("modules, and the Python stacks between its operators");
    if (has_python && has_stacks_of_operators_ && ascend_.is_spoken()) {
      file_.lacks("the lines between its operators, so host code there has one line for its whole function");
    } else if (has_python) {
      file_.lacks(has_callers_lines_
                      ? "the line of an operator that is written as a sign, such as a + b, which gets the "
                        "first line of its function"
                      : "the lines of Python's calls, so a line here is the first of its function");
    }
  }

  static constexpr size_t kLongestName = 256;

  ImportedFile& file_;
  ImportedInput& input_;
  Texts& texts_;
  JsonTrace trace_{[this](const JsonRecord& event) { take_event(event); },
                   [this](const JsonRecord& device) { take_device(device); }};
  AscendDialect ascend_{file_};
  std::pair<Time, Time> window_{kNoTime, 0};  // in which the profiler was on
  std::pair<Time, Time> python_{kNoTime, 0};
  std::set<uint32_t> used_devices_;
  std::optional<uint32_t> calling_pid_;
  std::map<std::string, uint64_t> unread_;  // by category
  bool has_kinetos_ids_ = false;
  bool has_operators_ = false;
  bool has_stacks_of_operators_ = false;
  bool has_callers_lines_ = false;
};

}  // namespace

void read_kineto_trace(ImportedFile& file) {
  KinetoReader(file).read();
  file.set_format(file.process().api == Api::ascendcl ? "torch_npu trace" : "torch.profiler trace");
}

}  // namespace clprof::input
