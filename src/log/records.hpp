// What a log says. Each tagged record lists its numbered fields once, for the writer and the reader.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace clprof::log {

// The last three are only in other profilers' files.
enum class Api : uint8_t { opencl, cuda, hip, ascendcl, sycl };

// Below `sync`, work for a device. From `sync` on, calls that take only the host's time.
enum class Kind : uint8_t {
  other,
  kernel,
  copy_h2d,
  copy_d2h,
  copy_d2d,
  copy_h2h,
  copy_p2p,
  fill,
  map,
  unmap,
  migrate,
  marker,
  sync = 32,
  build,
  allocation,
  range,  // NVTX; its domain stands in place of the call
  mark,
  profiler,         // our own work on a thread of the program
  signal,           // the program ends an event of its own, which commands may wait for
  communication,    // a blocking MPI call
  host_stack = 64,  // in no log: the tool's slice of time in a sampled function
  other_call,       // in no log: any other call in another profiler's file
};
constexpr bool is_command(Kind kind) { return kind < Kind::sync; }
// The name of a build is this, and then a digest of its program's source and options.
inline constexpr std::string_view kProgramPrefix = "program ";

// The last is PyTorch's part of a device's memory.
enum class Memory : uint8_t { unknown, pageable, pinned, device, array, managed, tensor };

namespace site_flag {
inline constexpr uint8_t kBlocking = 1;  // the call waits for its command
inline constexpr uint8_t kUntimed = 2;   // no completion will follow
// The driver reports the command's own site. Its call may give several commands, or share its id with others.
inline constexpr uint8_t kReportedByDriver = 4;
inline constexpr uint8_t kCutShort = 8;  // it was taken from the driver before it had finished
inline constexpr uint8_t kWaits = 16;    // it waits for events that no wait record names
inline constexpr uint8_t kSampled = 32;  // chance decided whether to time it
}  // namespace site_flag

enum class Tag : uint8_t {
  process = 1,
  string,
  device,
  queue,
  site,
  thread,
  shape,
  failure,
  loss,
  window,
  module,
  frame,
  label,
  legacy,
  wait,
  event,
  sampling,
  sampled_thread,
  samples,
  collective,
  source_file,
  source_line,
  named_address,
  // These three come as often as calls do, so their bodies are varints with no field numbers.
  allocation,
  release,
  tensor_release,
  tensor_totals,
  context_end,
  // These are only in a checkpoint.
  checkpoint,
  position,
  totals,
  memory_step,
  answered,
  // These may be in any chunk again.
  awaited,
  message,
  request,
};
constexpr bool is_of_memory(Tag tag) { return tag >= Tag::allocation && tag <= Tag::context_end; }

// In place of an error: the call succeeded, but gave the device nothing to do.
inline constexpr int32_t kNoCommand = INT32_MIN;

struct ProcessRecord {
  static constexpr Tag kTag = Tag::process;
  uint32_t pid = 0;
  std::string_view host;
  std::string_view command;
  uint64_t start_time = 0;       // host clock
  uint64_t start_wall_time = 0;  // the same instant, since the Unix epoch
  std::string_view boot_id;
  std::string_view run_id;
  uint32_t rank_plus_one = 0;
  std::string_view version;
  uint32_t process_group = 0;
  std::string_view folder;
  uint32_t world_size = 0;

  void fields(auto&& field) {
    field(1, pid);
    field(2, host);
    field(3, command);
    field(4, start_time);
    field(5, start_wall_time);
    field(6, boot_id);
    field(7, run_id);
    field(8, rank_plus_one);
    field(9, version);
    field(10, process_group);
    field(11, folder);
    field(12, world_size);
  }
};

struct StringRecord {
  static constexpr Tag kTag = Tag::string;
  uint32_t id = 0;
  uint32_t offset = 0;
  std::string_view text;

  void fields(auto&& field) {
    field(1, id);
    field(2, offset);
    field(3, text);
  }
};

struct DeviceRecord {
  static constexpr Tag kTag = Tag::device;
  uint32_t id = 0;
  Api api = Api::opencl;
  std::string_view name;
  std::string_view driver;
  uint32_t ordinal = 0;  // among the devices of its platform
  std::string_view uuid;
  uint32_t compute_units = 0;
  uint32_t clock_mhz = 0;
  uint64_t memory_bytes = 0;
  uint32_t max_group_size = 0;
  bool uses_host_clock = false;
  bool is_coarse = false;           // times come from events around each command
  uint32_t compute_capability = 0;  // 90 for 9.0
  std::string_view platform;
  bool is_processor = false;  // the host's own cores

  void fields(auto&& field) {
    field(1, id);
    field(2, api);
    field(3, name);
    field(4, driver);
    field(5, ordinal);
    field(6, uuid);
    field(7, compute_units);
    field(8, clock_mhz);
    field(9, memory_bytes);
    field(10, max_group_size);
    field(11, uses_host_clock);
    field(12, is_coarse);
    field(13, compute_capability);
    field(14, platform);
    field(15, is_processor);
  }
};

struct QueueRecord {
  static constexpr Tag kTag = Tag::queue;
  uint32_t id = 0;
  uint32_t device = 0;
  uint32_t number = 0;  // what the user sees
  bool out_of_order = false;
  uint32_t context = 0;

  void fields(auto&& field) {
    field(1, id);
    field(2, device);
    field(3, number);
    field(4, out_of_order);
    field(5, context);
  }
};

// The sizes of a command; zero is unknown. As a record, it replaces the shape of the next site used.
struct Shape {
  static constexpr Tag kTag = Tag::shape;
  std::array<uint64_t, 3> global{};
  uint64_t bytes = 0;
  std::array<uint32_t, 3> block{};
  uint32_t dynamic_shared = 0;

  bool operator==(const Shape&) const = default;

  void fields(auto&& field) {
    for (unsigned axis = 0; axis < 3; ++axis) field(16 + axis, global[axis]);
    for (unsigned axis = 0; axis < 3; ++axis) field(19 + axis, block[axis]);
    field(22, bytes);
    field(23, dynamic_shared);
  }
};

// All that repeated calls have in common.
struct SiteRecord {
  static constexpr Tag kTag = Tag::site;
  uint32_t id = 0;
  Api api = Api::opencl;
  Kind kind = Kind::other;
  uint32_t call = 0;  // a string's id, as is the name
  uint32_t name = 0;
  uint32_t queue = 0;
  uint8_t flags = 0;
  uint32_t static_shared = 0;
  uint32_t registers = 0;
  Memory from_memory = Memory::unknown;
  Memory to_memory = Memory::unknown;
  uint32_t graph = 0;
  uint32_t call_number = 0;  // CUPTI's callback id
  uint32_t stack = 0;        // the innermost frame
  Shape shape;
  uint32_t device = 0;   // whose memory it allocates, of the kind `to_memory`; zero if that is not recorded
  uint32_t context = 0;  // with which that memory ends

  void fields(auto&& field) {
    field(1, id);
    field(2, api);
    field(3, kind);
    field(4, call);
    field(5, name);
    field(6, queue);
    field(7, flags);
    field(8, static_shared);
    field(9, registers);
    field(10, from_memory);
    field(11, to_memory);
    field(12, graph);
    field(13, call_number);
    field(14, stack);
    field(15, device);
    shape.fields(field);
    field(24, context);
  }
};

// Names the thread that made the calls after it in the chunk.
struct ThreadRecord {
  static constexpr Tag kTag = Tag::thread;
  uint32_t thread = 0;

  void fields(auto&& field) { field(1, thread); }
};

// A command ended in an error, and has no times.
struct FailureRecord {
  static constexpr Tag kTag = Tag::failure;
  uint64_t id = 0;
  int32_t error = 0;

  void fields(auto&& field) {
    field(1, id);
    field(2, error);
  }
};

// Something was not recorded. A count of zero means that the number of commands is not known.
struct LossRecord {
  static constexpr Tag kTag = Tag::loss;
  std::string_view reason;
  uint64_t count = 0;

  void fields(auto&& field) {
    field(1, reason);
    field(2, count);
  }
};

struct ModuleRecord {
  static constexpr Tag kTag = Tag::module;
  uint32_t id = 0;
  std::string_view path;
  std::string_view build_id;
  uint64_t file_size = 0;  // these two tell whether a file with no build id has changed
  uint64_t modified = 0;
  uint64_t seen_at = 0;  // by the wall clock; it stands in place of those two

  void fields(auto&& field) {
    field(1, id);
    field(2, path);
    field(3, build_id);
    field(4, file_size);
    field(5, modified);
    field(6, seen_at);
  }
};

enum class FrameKind : uint8_t {
  native,
  python,
  operation,     // a PyTorch operator, or a library's entry point
  torch_module,  // a call of an nn.Module; its function is its path in its model
  backward,      // what lies below it is the backward pass of what lies above
};

// What a sampled thread was blocked on, by its system call.
enum class Sleep : uint8_t {
  unknown,
  by_itself,   // a timer, a disk, or the end of a child
  on_lock,     // a futex, as under every mutex, condition variable and semaphore
  on_process,  // a pipe or a socket
};

// A node in the tree of stacks. Its parent, the caller, has a lower id.
struct FrameRecord {
  static constexpr Tag kTag = Tag::frame;
  uint32_t id = 0;
  uint32_t parent = 0;
  FrameKind kind = FrameKind::native;
  uint32_t function = 0;  // a string's id, as is the file
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t first_line = 0;
  uint32_t module = 0;
  uint64_t address = 0;  // of the call, as in the module's file
  uint32_t shapes = 0;   // of an operator's inputs; a string's id, as are the model and the class
  uint64_t flops = 0;    // of the operator's call, if this is its first command
  uint32_t thread = 0;   // that called backward()
  uint32_t model = 0;
  uint32_t class_name = 0;
  Sleep sleep = Sleep::unknown;  // only in the innermost frame of a sample

  void fields(auto&& field) {
    field(1, id);
    field(2, parent);
    field(3, kind);
    field(4, function);
    field(5, file);
    field(6, line);
    field(7, first_line);
    field(8, module);
    field(9, address);
    field(10, shapes);
    field(11, flops);
    field(12, thread);
    field(13, model);
    field(14, class_name);
    field(15, sleep);
  }
};

enum class Origin : uint8_t { program, installed, standard_library };

// Where a Python file stands, as the folders around it showed while the program ran.
struct SourceFileRecord {
  static constexpr Tag kTag = Tag::source_file;
  uint32_t id = 0;
  std::string_view path;
  std::string_view package;  // the outermost; empty if it is in none
  Origin origin = Origin::program;
  uint32_t cell = 0;  // its number, if it is a notebook's cell

  void fields(auto&& field) {
    field(1, id);
    field(2, path);
    field(3, package);
    field(4, origin);
    field(5, cell);
  }
};

// IPython gives each cell's text such a name. There is no such file.
constexpr bool is_cell_path(std::string_view path) {
  constexpr auto kNone = std::string_view::npos;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find("ipython-input-") != kNone ||
         (name.ends_with(".py") && name.find_first_not_of("0123456789") == name.size() - 3 &&
          name.size() > 3);
}

// A line that some frame is on, the header of a loop around one, or an `await` in the same function.
struct SourceLineRecord {
  static constexpr Tag kTag = Tag::source_line;
  uint32_t file = 0;
  uint32_t line = 0;
  std::string_view text;
  // Before format 1.6: the line of the outermost loop around it in its function, and how many loops there
  // are.
  uint32_t loop = 0;
  uint32_t loops = 0;
  bool is_conditional = false;
  std::string_view blocks;  // around it; see source_blocks.hpp

  void fields(auto&& field) {
    field(1, file);
    field(2, line);
    field(3, text);
    field(4, loop);
    field(5, loops);
    field(6, is_conditional);
    field(7, blocks);
  }
};

// Added by the tool after the run, while the binary is still the same. An address has one for its function,
// then one for each that is inlined there.
struct NamedAddressRecord {
  static constexpr Tag kTag = Tag::named_address;
  uint32_t module = 0;
  uint64_t address = 0;
  std::string_view function;
  std::string_view file;
  uint32_t line = 0;
  uint32_t first_line = 0;
  std::string_view text;
  std::string_view blocks;   // around its line; see source_blocks.hpp
  std::string_view headers;  // the text of those that are loops, a line each

  void fields(auto&& field) {
    field(1, module);
    field(2, address);
    field(3, function);
    field(4, file);
    field(5, line);
    field(6, first_line);
    field(7, text);
    field(8, blocks);
    field(9, headers);
  }
};

// The program's own name for a thread, or for the queue with a driver's handle. With no text, it ties the
// handle to a queue, or to none.
struct LabelRecord {
  static constexpr Tag kTag = Tag::label;
  std::string_view text;
  uint32_t thread = 0;
  uint64_t handle = 0;
  uint32_t queue = 0;

  void fields(auto&& field) {
    field(1, text);
    field(2, thread);
    field(3, handle);
    field(4, queue);
  }
};

// The program asked for a COMPUTE_PROFILE log of one API.
struct LegacyRecord {
  static constexpr Tag kTag = Tag::legacy;
  Api api = Api::opencl;
  bool csv = false;
  std::string_view path;
  std::string_view config;

  void fields(auto&& field) {
    field(1, api);
    field(2, csv);
    field(3, path);
    field(4, config);
  }
};

// Recording was turned on or off. A log with none of these covers its whole process.
struct WindowRecord {
  static constexpr Tag kTag = Tag::window;
  uint64_t time = 0;
  bool is_open = false;

  void fields(auto&& field) {
    field(1, time);
    field(2, is_open);
  }
};

// The next command of `queue`, or with no queue the thread's next, waits for a call's command or for an
// event.
struct WaitRecord {
  static constexpr Tag kTag = Tag::wait;
  uint32_t queue = 0;
  uint64_t call = 0;
  uint64_t event = 0;  // CUDA's handle

  void fields(auto&& field) {
    field(1, queue);
    field(2, call);
    field(3, event);
  }
};

// From now on a CUDA event stands for all that `queue` has been given so far, or with no queue for nothing.
struct EventRecord {
  static constexpr Tag kTag = Tag::event;
  uint64_t event = 0;
  uint32_t queue = 0;

  void fields(auto&& field) {
    field(1, event);
    field(2, queue);
  }
};

// At the chunk's time a thread of the host waits for, finds finished, or flushes one of these: a call's
// command or user event, a CUDA event, or all that a queue has been given. With none, it is not in the log.
struct AwaitedRecord {
  static constexpr Tag kTag = Tag::awaited;
  enum class How : uint8_t { blocked, polled, flushed };
  uint64_t call = 0;
  uint64_t event = 0;  // CUDA's handle
  uint32_t queue = 0;
  How how = How::blocked;  // if so, in the call that the thread has entered last

  void fields(auto&& field) {
    field(1, call);
    field(2, event);
    field(3, queue);
    field(4, how);
  }
};

// The host's threads are sampled about once in each period. A problem is why their stacks are missing or cut.
struct SamplingRecord {
  static constexpr Tag kTag = Tag::sampling;
  uint64_t period = 0;
  std::string_view problem;
  std::string_view native_problem;  // why running native code has no stacks, and what would allow them

  void fields(auto&& field) {
    field(1, period);
    field(2, problem);
    field(3, native_problem);
  }
};

// Gives a thread a small number. In a log with none of these, that is the XOR of its id and the process's.
struct SampledThreadRecord {
  static constexpr Tag kTag = Tag::sampled_thread;
  uint32_t id = 0;
  uint32_t thread = 0;

  void fields(auto&& field) {
    field(1, id);
    field(2, thread);
  }
};

enum class ThreadState : uint8_t { running, waiting_for_gil, collecting_garbage, blocked };
inline constexpr size_t kThreadStates = 4;

// One look at all threads, at the chunk's time. A thread that is left out is taken to be where it was.
// Each change is a varint, `id << kCodeBits | code`. If the code is a state, a varint with the stack follows.
struct SamplesRecord {
  static constexpr Tag kTag = Tag::samples;
  static constexpr unsigned kCodeBits = 3, kAsBefore = 4, kGone = 5;
  static constexpr uint64_t kTimeUnit = 100'000, kDelayUnit = 1000;  // in nanoseconds
  std::string_view changes;
  // Two varints for each change: how long the thread has been on a processor since its last change, and how
  // long it has waited for one, plus 1. That is zero if the kernel does not tell such waits.
  std::string_view times;
  uint32_t looks = 0;  // that a record with no changes stands for
  // These delays are left out of a punctual look: how long after it was due it came, and likewise how long
  // the sampler itself has waited for a processor since its last.
  uint64_t late = 0;
  uint64_t queued_plus_one = 0;

  void fields(auto&& field) {
    field(1, changes);
    field(2, times);
    field(3, looks);
    field(4, late);
    field(5, queued_plus_one);
  }
};

// An MPI call, or an NCCL range, is one rank's part in a collective. It comes before the call's return.
struct CollectiveRecord {
  static constexpr Tag kTag = Tag::collective;
  uint64_t call = 0;    // for NCCL, zero: the thread's next kernel does the work
  uint64_t group = 0;   // the same in all of its ranks; zero is all ranks of the job
  uint64_t number = 0;  // among the group's collectives, from 1; zero if it is not one of them
  uint32_t ranks = 0;
  uint64_t bytes = 0;
  uint64_t replay = 0;
  uint64_t communicator = 0;  // MPI's, the same in all of its ranks; zero is MPI_COMM_WORLD
  uint64_t with_peer = 0;     // of NCCL's send or receive: its number among those with that peer, from 1

  void fields(auto&& field) {
    field(1, call);
    field(2, group);
    field(3, number);
    field(4, ranks);
    field(5, bytes);
    field(6, replay);
    field(7, communicator);
    field(8, with_peer);
  }
};

// What PyTorch's allocator holds on a device, after the allocation or release before this record.
struct TensorTotalsRecord {
  static constexpr Tag kTag = Tag::tensor_totals;
  uint32_t device = 0;
  uint64_t allocated = 0;
  uint64_t reserved = 0;

  void fields(auto&& field) {
    field(1, device);
    field(2, allocated);
    field(3, reserved);
  }
};

// A CUDA context is destroyed, and all of its memory with it.
struct ContextEndRecord {
  static constexpr Tag kTag = Tag::context_end;
  uint32_t context = 0;

  void fields(auto&& field) { field(1, context); }
};

// As the driver gave them. Zero is unknown.
struct DeviceTimes {
  uint64_t queued = 0;
  uint64_t submit = 0;
  uint64_t start = 0;
  uint64_t end = 0;

  bool operator==(const DeviceTimes&) const = default;
};

// The earliest stamp that a command has.
constexpr uint64_t first_stamp(const DeviceTimes& times) {
  return times.queued != 0 && times.queued < times.start ? times.queued : times.start;
}

// False for zeros, an end before its start, or a span of over an hour more than the process has lived.
constexpr bool are_possible(const DeviceTimes& times, uint64_t lifetime) {
  constexpr uint64_t kHour = 3'600'000'000'000;
  return times.start != 0 && times.end >= times.start && times.end - first_stamp(times) <= lifetime + kHour;
}

}  // namespace clprof::log
