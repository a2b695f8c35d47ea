// The things that a run's events refer to, whatever recorded them. Times are nanoseconds since its start.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "log/vocabulary/source_blocks.hpp"
#include "model/api.hpp"
#include "settings/legacy.hpp"

namespace clprof::model {

using log::FrameKind;
using log::Kind;
using log::Memory;
using log::Origin;
using log::Shape;

// The first four are what a look at a thread finds. The others follow from the kernel's clocks.
enum class ThreadState : uint8_t {
  running,
  waiting_for_gil,
  collecting_garbage,
  blocked,
  waiting_for_processor,
  stopped
};
inline constexpr size_t kThreadStates = 6;
// The thread was kept from running, whichever line it was on.
constexpr bool is_held(ThreadState state) { return state >= ThreadState::waiting_for_processor; }

using Time = int64_t;
inline constexpr Time kNoTime = INT64_MAX;
// 36 years. Times are held below it, so that no sum of a few of them overflows.
inline constexpr Time kLongestRun = Time{1} << 60;

// Where the ids start that exports make up.
inline constexpr uint32_t kAboveAnyPid = 10'000'000;

// A source file, as it was when the program ran.
struct SourceFile {
  struct Line {
    const std::string* text = nullptr;
    std::vector<log::Block> blocks;  // around it, outermost first
  };
  std::string package;  // the outermost; empty if it is in none
  Origin origin = Origin::program;
  std::map<uint32_t, Line> lines;  // those that frames are on, their loops' headers, and awaits
  bool is_cell = false;            // of a notebook
};

struct Frame;

// What an input tells of time. Each tells less than the one before.
enum class Timing : uint8_t {
  whole,
  commands,   // nothing of the host, so the run is only from the first command to the last
  durations,  // the commands are laid end to end, and their starts mean nothing
};

struct Process {
  size_t index = 0;
  size_t group = 0;  // the same for processes that share a device, directly or through others
  std::string host;
  uint32_t pid = 0;
  std::optional<uint32_t> rank;
  uint32_t world_size = 0;  // zero if unknown
  std::string command;
  std::string folder;
  std::string local_log;  // the path of its log, if it ran on this machine since that last started
  std::vector<settings::LegacyRequest> legacy_requests;
  uint64_t start_wall_time = 0;  // since the Unix epoch
  std::map<uint32_t, std::string> thread_names;
  Time start = 0;
  Time end = 0;
  Time first_call = 0;  // of OpenCL or CUDA; zero if unknown
  std::set<uint32_t> calling_threads;
  Time sample_period = 0;               // zero if the host was not sampled
  bool is_traced = false;               // its samples are measured: there is one for each change of a stack
  bool is_python = false;               // some call has a Python stack
  std::string native_sampling_problem;  // why running native code has no stacks
  Timing timing = Timing::whole;
  std::string step_ranges;  // a glob for the ranges that mark its steps, if it has such
  // When recording was on, in order. If it still was at the end, the last lasts until kNoTime.
  std::vector<std::pair<Time, Time>> recorded;
  Time detail_from = 0;      // what came before has been overwritten; zero if nothing has
  bool is_windowed = false;  // recording was turned on or off
  Time awaited_user = 0;     // between a notebook's cells; it does not count as recorded

  std::map<const std::string*, SourceFile> source_files;  // by path

  // Null if the input does not have it.
  const SourceFile::Line* line_of(const Frame& frame) const;
  // "rank 3: python train.py", with a long command cut.
  std::string title() const;
};

// Shared by the processes of one host.
struct Device {
  size_t index = 0;
  Api api = Api::opencl;
  std::string host;
  std::string name;
  uint32_t ordinal = 0;
  std::string uuid;
  std::string driver;
  std::string platform;
  uint32_t compute_units = 0;
  uint32_t clock_mhz = 0;
  uint64_t memory_bytes = 0;
  uint32_t compute_capability = 0;  // 90 for 9.0
  std::optional<uint32_t> rank;     // that used it, if only that tells it from another host's
  bool is_processor = false;        // the host's own cores

  // "name (ordinal)"
  std::string label() const;
};

struct Queue {
  size_t index = 0;
  const Process* process = nullptr;
  const Device* device = nullptr;
  uint32_t number = 0;
  bool out_of_order = false;
  bool is_coarse = false;  // timed by events around each command
  uint32_t context = 0;
  std::string name;  // the program's own, if it gave one

  // "queue 2", or "stream 7".
  std::string numbered() const;
  std::string label() const { return name.empty() ? numbered() : name; }
};

// Between an outer range or operator and the one inside it.
inline constexpr std::string_view kNesting = " > ";
constexpr std::string_view outermost_of(std::string_view path) { return path.substr(0, path.find(kNesting)); }
constexpr std::string_view innermost_of(std::string_view path) {
  const size_t last = path.rfind(kNesting);
  return last == path.npos ? path : path.substr(last + kNesting.size());
}

inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A tree of PyTorch modules.
struct TorchModel {
  const std::string* name = nullptr;  // its class, with a number if that is not enough
  bool shares_a_path = false;         // with another model of its process
};

struct TorchModule {
  const TorchModel* model = nullptr;
  const std::string* path = nullptr;  // empty for the model itself
  const std::string* class_name = nullptr;
  const std::string* layer = nullptr;  // null until `name_layers`

  // The model's name, and then the parts of the path.
  std::vector<std::string_view> levels() const;
  // "layer1.*.conv1": its name, with the model's repeats folded.
  std::string layer_name() const { return layer ? *layer : name(); }
  // "layer1.0.conv1", after the model's name if the path alone would not tell.
  std::string name() const;
  // "layer1.0.conv1 (Conv2d)"
  std::string title() const;
};

// One level of a stack. Its text is never null.
struct Frame {
  const Frame* caller = nullptr;
  FrameKind kind = FrameKind::native;
  bool is_inlined = false;                 // into its caller
  log::Sleep sleep = log::Sleep::unknown;  // if a sample found a thread blocked in it
  const std::string* function = nullptr;
  const std::string* file = nullptr;
  const std::string* binary = nullptr;
  uint32_t line = 0;  // zero if unknown
  uint32_t first_line = 0;
  uint32_t depth = 0;
  uint32_t thread = 0;  // that asked for the backward pass
  const TorchModule* module = nullptr;
  const std::string* shapes = nullptr;
  uint64_t flops = 0;

  // "file:line", or empty.
  std::string source() const { return line == 0 ? "" : *file + ":" + std::to_string(line); }
};

// Where a sample found a thread.
struct HostStack {
  size_t index = 0;
  const Process* process = nullptr;
  const Frame* innermost = nullptr;      // null if it was running no Python
  std::vector<const Frame*> own_frames;  // the user's, outermost first
  // The function in another package that the user's line had called, such as "numpy.load". Null if none.
  const std::string* library_call = nullptr;
  const Frame* leaf = nullptr;  // the innermost frame worth naming below that call; null if none
  bool is_awaiting = false;     // an event loop has nothing to run

  const Frame* users_frame() const { return own_frames.empty() ? nullptr : own_frames.back(); }
};

// A call site: what repeated calls have in common, from the name and the queue to the stack. Consumers cache
// their own work on it by `index`.
struct Site {
  size_t index = 0;
  Api api = Api::opencl;
  Kind kind = Kind::other;
  const Process* process = nullptr;
  const Queue* queue = nullptr;  // never null for a command
  const std::string* call = nullptr;
  const std::string* name = nullptr;
  const std::string* symbol = nullptr;  // the name before demangling
  const std::string* brief =
      nullptr;  // short enough for a sentence, and unlike that of any other name; null if the name is

  uint32_t call_number = 0;  // CUPTI's id for the call
  uint32_t graph = 0;
  bool blocking = false;
  bool communicates = false;  // a kernel of NCCL's, which waits for other ranks
  bool waits = false;         // for events that the input does not name
  bool sampled = false;       // chance decided which of its commands were timed
  // The first of the sites that differ only in how they were sampled; null if none of them was.
  const Site* family = nullptr;
  uint32_t static_shared = 0;
  uint32_t registers = 0;
  Memory from_memory = Memory::unknown;
  Memory to_memory = Memory::unknown;
  const Device* allocates_on = nullptr;  // null unless the memory that it allocates is recorded
  const Frame* stack = nullptr;          // the innermost frame
  const Frame* launch_stack = nullptr;   // the graph's, if `stack` is that of its node's capture
  const Frame* users_frame = nullptr;
  const Frame* library_frame =
      nullptr;  // in the library that the user's line had called, if not a GPU framework
  // The same two, had nothing been skipped. What is counted goes by these, so that skipping changes only
  // labels.
  const Frame* unskipped_frame = nullptr;
  const Frame* unskipped_library_frame = nullptr;
  bool hands_over = false;  // most of the program's work goes through the user's line, into the library
  const std::string* operators = nullptr;  // null if there are none
  const TorchModule* module = nullptr;     // the innermost
  const std::string* shapes = nullptr;     // of the innermost operator's inputs
  uint64_t flops = 0;                      // of that operator's whole call, if this is its first command
  const Frame* backward = nullptr;         // where its stack turns to the backward pass, if it does
  bool is_recomputation = false;           // in the backward pass, a checkpoint runs its forward pass again

  bool holds_host() const {
    return blocking &&
           (traits(api).device_copies_block || (kind != Kind::copy_d2d && kind != Kind::copy_p2p));
  }
  bool waits_for_device() const { return kind == Kind::sync || holds_host(); }
  std::string source_line() const { return users_frame ? users_frame->source() : ""; }
  std::string library_line() const { return library_frame ? library_frame->source() : ""; }
  // The same for the calls that one statement makes in one way.
  std::string statement() const {
    return (unskipped_frame ? unskipped_frame->source() : "") +
           (unskipped_library_frame ? "\n" + unskipped_library_frame->source() : "");
  }
  const std::string& brief_name() const { return brief ? *brief : *name; }
  // Of a build: the same for the same source and options. Null if the input does not have it.
  const std::string* program_digest() const {
    return kind == Kind::build && name->starts_with(log::kProgramPrefix) ? name : nullptr;
  }
  // Empty if it has none.
  std::string_view outermost_operator() const { return operators ? outermost_of(*operators) : ""; }
  std::string_view innermost_operator() const { return operators ? innermost_of(*operators) : ""; }
  std::string module_name() const { return module ? module->name() : ""; }
};

// Owns all that commands point to.
struct Model {
  std::deque<Process> processes;
  std::deque<Device> devices;
  std::deque<Queue> queues;
  std::deque<Site> sites;
  std::deque<Frame> frames;
  std::deque<HostStack> host_stacks;
  std::deque<TorchModel> torch_models;
  std::deque<TorchModule> torch_modules;
  // Packages and functions whose frames are not the user's, besides the frameworks that we know.
  std::vector<std::string> skipped_packages;

  Process& add(Process process) { return append(processes, std::move(process)); }
  Queue& add(Queue queue) { return append(queues, std::move(queue)); }
  Site& add(Site site) { return append(sites, site); }
  HostStack& add(HostStack stack) { return append(host_stacks, std::move(stack)); }
  // Returns the existing device if this is one that another process has described.
  const Device& add(Device device);
  const std::string* intern(std::string text) { return &*texts_.insert(std::move(text)).first; }

  // Call once no process will change, so that the two below need not look at each.
  void settle();
  bool has_several_hosts() const;
  // Of the process that tells least.
  Timing timing() const;
  // The label, with the host or the rank in front if there are several.
  std::string title_of(const Device& device) const;

 private:
  template <class T>
  static T& append(std::deque<T>& all, T item) {
    item.index = all.size();
    return all.emplace_back(std::move(item));
  }

  std::unordered_set<std::string> texts_;
  std::map<std::tuple<std::string, Api, std::string, std::string, std::optional<uint32_t>, uint32_t>,
           const Device*>
      known_devices_;
  std::optional<bool> has_several_hosts_;
  std::optional<Timing> timing_;
};

// The words of the CSV and of the command line.
std::string_view to_string(Kind kind);
std::string_view to_string(Api api);
std::string_view to_string(ThreadState state);
// For a sentence.
std::string_view in_words(ThreadState state);
std::optional<Kind> command_kind_named(std::string_view name);
// The name of a command that has none of its own, such as "copy host to device".
std::string_view default_name(Kind kind);

// PyTorch is in a range of this name, and then its iterator's class, while it gets a batch.
inline constexpr std::string_view kDataLoaderPrefix = "enumerate(DataLoader)#";

constexpr bool is_annotation(Kind kind) { return kind == Kind::range || kind == Kind::mark; }
// RCCL's kernels have the same names.
constexpr bool is_nccl_kernel(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  return name.starts_with("ncclDevKernel") || name.starts_with("ncclKernel") || name.starts_with("ncclSym");
}
constexpr bool is_copy(Kind kind) { return kind >= Kind::copy_h2d && kind <= Kind::copy_p2p; }

}  // namespace clprof::model
