// Usage: replay CAPTURE. Makes a capture's calls at their own pace, without its long pauses, and gives its
// records to CUPTI. tests/data/cuda/README.md has the format.
#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <thread>

#include "cuda_program.hpp"
#include "tool.hpp"

namespace {

using fake_cuda::now;

struct Line {
  std::string type, fields, first_text, second_text;
  std::vector<uint8_t> bytes;   // of a record
  std::vector<uint64_t> times;  // of a call, or a record's start and end

  uint64_t field(const std::string& key) const {
    return std::stoull(fields.substr(fields.find(key + "=") + key.size() + 1));
  }
  size_t offset_of_times() const { return fake_cuda::offset_of_start(fake_cuda::kind_of(bytes.data())); }
  template <class Struct>
  Struct as() const {
    Struct record{};
    std::memcpy(&record, bytes.data(), std::min(sizeof record, bytes.size()));
    return record;
  }
};

// The capture lacks the calls' arguments, so they are taken from the records that the calls led to.
struct Arguments {
  CUlaunchConfig shape{1, 1, 1, 1, 1, 1};
  size_t bytes = 0;
  uint32_t stream = 0;
};

std::vector<Line>& read_capture(const char* path) {
  std::ifstream file(path);
  REQUIRE(file.is_open());
  // Records point to its strings until the last flush.
  static auto& lines = *new std::vector<Line>;
  for (std::string text; std::getline(file, text);) {
    Line& line = lines.emplace_back();
    std::istringstream columns(text);
    for (std::string* column : {&line.type, &line.fields, &line.first_text, &line.second_text})
      std::getline(columns, *column, '\t');
    if (line.type == "callback") line.times = {line.field("time")};
    if (line.type == "callback" || line.type == "buffer") continue;
    for (size_t at = 0; at < line.fields.size(); at += 2)
      line.bytes.push_back(std::stoi(line.fields.substr(at, 2), nullptr, 16));
    if (const size_t offset = line.offset_of_times()) {
      line.times.resize(2);
      std::memcpy(line.times.data(), &line.bytes[offset], 2 * sizeof(uint64_t));
    }
  }
  return lines;
}

// No captured command lasts as long as the pause that is left, so every duration stays exact.
void shorten_pauses(std::vector<Line>& lines) {
  constexpr uint64_t kLongestPause = 5'000'000;
  std::map<uint64_t, uint64_t> moved;
  for (const Line& line : lines) {
    for (const uint64_t time : line.times) moved[time] = time;
  }
  uint64_t previous = moved.begin()->first, cut = 0;
  for (auto& [time, earlier] : moved) {
    cut += std::max(time - previous, kLongestPause) - kLongestPause;
    earlier -= cut;
    previous = time;
  }
  for (Line& line : lines) {
    for (uint64_t& time : line.times) time = moved[time];
  }
}

std::map<uint32_t, Arguments> arguments_by_correlation(const std::vector<Line>& lines) {
  std::map<uint32_t, Arguments> found;
  const auto add_transfer = [&](const auto& record) {
    found[record.correlationId] = {.bytes = record.bytes, .stream = record.streamId};
  };
  for (const Line& line : lines) {
    if (line.type.starts_with("Memcpy")) add_transfer(line.as<CUpti_ActivityMemcpy5>());
    if (line.type.starts_with("Memset")) add_transfer(line.as<CUpti_ActivityMemset4>());
    if (!line.type.starts_with("Kernel")) continue;
    const auto kernel = line.as<CUpti_ActivityKernel9>();
    const auto size = [](int32_t value) { return static_cast<unsigned>(value); };
    found[kernel.correlationId] = {
        .shape = {size(kernel.gridX), size(kernel.gridY), size(kernel.gridZ), size(kernel.blockX),
                  size(kernel.blockY), size(kernel.blockZ), size(kernel.dynamicSharedMemory)},
        .stream = kernel.streamId};
  }
  return found;
}

// Stands for one of the captured program's other threads, and lives until the process ends.
class OtherThread {
 public:
  OtherThread() {
    std::thread([this] {
      for (;;) {
        task_.wait(nullptr);
        (*task_.load())();
        task_ = nullptr;
        task_.notify_all();
      }
    }).detach();
  }

  void run(const std::function<void()>& task) {
    task_ = &task;
    task_.notify_all();
    task_.wait(&task);
  }

 private:
  std::atomic<const std::function<void()>*> task_ = nullptr;
};

class Replay {
 public:
  explicit Replay(const std::vector<Line>& lines) : arguments_(arguments_by_correlation(lines)) {}

  void call(const Line& line) {
    keep_pace(line.times[0]);
    const uint32_t correlation = line.field("correlation");
    // A call that left no record is taken to be on the stream of the next one that did.
    const auto next = arguments_.lower_bound(correlation);
    Arguments arguments = next != arguments_.end() && next->first == correlation ? next->second : Arguments{};
    arguments.stream = next != arguments_.end() ? next->second.stream : arguments_.rbegin()->second.stream;

    const auto make = [&] {
      CU(cuCtxSetCurrent(context_));
      fake_cuda::set_next_correlation(correlation);
      CU(invoke(line.first_text, line.second_text, arguments));
    };
    if (main_thread_ == 0) main_thread_ = line.field("thread");
    if (line.field("thread") == main_thread_) {
      make();
    } else {
      static auto& others = *new std::map<uint64_t, OtherThread>;
      others[line.field("thread")].run(make);
    }
    // However late the call was, its work must not seem to precede it.
    shift_ = std::max(shift_, static_cast<int64_t>(now() - line.times[0]));
  }

  void record(const Line& line) {
    std::vector<uint8_t> bytes = line.bytes;
    if (const size_t offset = line.offset_of_times()) {
      if (shift_ == kUnknown) keep_pace(line.times[0]);
      const uint64_t times[] = {line.times[0] + shift_, line.times[1] + shift_};
      std::memcpy(&bytes[offset], times, sizeof times);
    }
    if (line.type.starts_with("Kernel")) {
      const char* const name = line.first_text.c_str();
      std::memcpy(&bytes[offsetof(CUpti_ActivityKernel9, name)], &name, sizeof name);
    }
    fake_cuda::replay_record(std::move(bytes));
  }

 private:
  static constexpr int64_t kUnknown = INT64_MIN;

  void keep_pace(uint64_t time) {
    if (shift_ == kUnknown) shift_ = static_cast<int64_t>(now() - time);
    const auto early = static_cast<int64_t>(time + shift_ - now());
    if (early > 100'000) std::this_thread::sleep_for(std::chrono::nanoseconds(early));
    while (now() < time + shift_) continue;
  }

  CUresult invoke(const std::string& function, const std::string& kernel, const Arguments& arguments) {
    CUstream stream = fake_cuda::stream_with_id(arguments.stream);
    CUlaunchConfig shape = arguments.shape;
    shape.hStream = stream;
    const size_t bytes = arguments.bytes;
    if (function == "cuLaunchKernel") {
      return runtime_launch()(function_named(kernel.c_str()), shape.gridDimX, shape.gridDimY, shape.gridDimZ,
                              shape.blockDimX, shape.blockDimY, shape.blockDimZ, shape.sharedMemBytes, stream,
                              nullptr, nullptr);
    }
    if (function == "cuLaunchKernelEx")
      return cuLaunchKernelEx(&shape, function_named(kernel.c_str()), nullptr, nullptr);
    if (function == "cuMemcpyHtoD_v2") return cuMemcpyHtoD(0, nullptr, bytes);
    if (function == "cuMemcpyHtoDAsync_v2") return cuMemcpyHtoDAsync(0, nullptr, bytes, stream);
    if (function == "cuMemcpyDtoDAsync_v2") return cuMemcpyDtoDAsync(0, 0, bytes, stream);
    if (function == "cuMemcpyDtoHAsync_v2") return cuMemcpyDtoHAsync(nullptr, 0, bytes, stream);
    if (function == "cuMemsetD8Async") return cuMemsetD8Async(0, 0, bytes, stream);
    if (function == "cuStreamSynchronize") return cuStreamSynchronize(stream);
    if (function == "cuCtxSynchronize_v2") return cuCtxSynchronize_v2(context_);
    if (function == "cuStreamBeginCapture_v2")
      return cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    if (function == "cuStreamEndCapture") {
      CUgraph captured = nullptr;
      CU(cuStreamEndCapture(stream, &captured));
      return cuGraphInstantiate(&graph_, captured, 0);
    }
    REQUIRE(function == "cuGraphLaunch");
    return cuGraphLaunch(graph_, stream);
  }

  const std::map<uint32_t, Arguments> arguments_;
  CUcontext context_ = use_device(0);
  CUgraphExec graph_ = nullptr;
  uint64_t main_thread_ = 0;
  int64_t shift_ = kUnknown;  // from the capture's clock to this machine's
};

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  std::vector<Line>& lines = read_capture(argv[1]);
  shorten_pauses(lines);
  fake_cuda::set_pace(fake_cuda::Pace::replayed);
  Replay replay(lines);
  // The log opens at the first call that is followed, and one capture has none of its program's.
  if (std::ranges::count(lines, "callback", &Line::type) == 0) CU(cuCtxSynchronize());
  for (const Line& line : lines) {
    if (line.type == "callback") {
      replay.call(line);
    } else if (line.type == "buffer") {
      fake_cuda::replay_end_of_buffer();
    } else {
      replay.record(line);
    }
  }
}
