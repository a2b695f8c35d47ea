// A CUDA program made of steps, one per argument: `script init "launch 10 tick" sync`.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <thread>

#include "control.hpp"
#include "cuda_program.hpp"

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

namespace {

// The words that follow a step's name.
class Words {
 public:
  explicit Words(const std::string& text) : words_(text) {}

  std::string text(const char* otherwise = "") {
    std::string word;
    return words_ >> word ? word : otherwise;
  }
  uint64_t number(uint64_t otherwise = 0) {
    const std::string word = text();
    return word.empty() ? otherwise : std::stoull(word);
  }
  std::string rest() {
    std::string all;
    std::getline(words_, all);
    return all;
  }

 private:
  std::istringstream words_;
};

CUcontext context;
CUstream stream;
CUevent event;
CUgraphExec graph;
std::string launch_route = "runtime";
void* guest_library;

void run(const std::string& steps);

CUresult launch_once(CUfunction function, uint64_t duration, unsigned grid_x = 2) {
  void* arguments[] = {&duration};
  const CUlaunchConfig config{grid_x, 3, 4, 5, 6, 7, 64, stream};
  const auto by = [&](auto* entry, auto... extra) {
    return entry(function, grid_x, 3, 4, 5, 6, 7, 64, stream, arguments, extra...);
  };
  if (launch_route == "runtime") return by(runtime_launch(), nullptr);
  if (launch_route == "cuLaunchKernel") return by(cuLaunchKernel, nullptr);
  if (launch_route == "cuLaunchKernel_ptsz") return by(cuLaunchKernel_ptsz, nullptr);
  if (launch_route == "cuLaunchCooperativeKernel") return by(cuLaunchCooperativeKernel);
  if (launch_route == "cuLaunchCooperativeKernel_ptsz") return by(cuLaunchCooperativeKernel_ptsz);
  if (launch_route == "cuLaunchKernelEx") return cuLaunchKernelEx(&config, function, arguments, nullptr);
  REQUIRE(launch_route == "cuLaunchKernelEx_ptsz");
  return cuLaunchKernelEx_ptsz(&config, function, arguments, nullptr);
}

void record_event(Words&) {
  if (!event) CU(cuEventCreate(&event, 0));
  CU(cuEventRecordWithFlags(event, stream, 0));
}

// COUNT [NAME [NANOSECONDS]]
void launch(Words& words) {
  const uint64_t count = words.number();
  CUfunction function = function_named(words.text("tick").c_str());
  const uint64_t duration = words.number(fake_cuda::kDefaultDuration);
  for (uint64_t i = 0; i < count; ++i) CU(launch_once(function, duration));
}

void launch_badly(Words&) {
  show("no function", launch_once(nullptr, 1));
  show("empty grid", launch_once(function_named("refused"), 1, 0));
  show("no configuration", cuLaunchKernelEx(nullptr, function_named("refused"), nullptr, nullptr));
}

void transfer(Words&) {
  CUcontext peer = nullptr;
  CU(cuDevicePrimaryCtxRetain(&peer, 1));
  CU(cuMemcpyHtoDAsync(0, nullptr, 100, stream));
  CU(cuMemcpyDtoHAsync(nullptr, 0, 200, stream));
  CU(cuMemcpyDtoDAsync(0, 0, 300, stream));
  CU(cuMemcpyPeerAsync(0, peer, 0, context, 400, stream));
  CU(cuMemsetD8Async(0, 7, 500, stream));
}

// up|down pageable|pinned BYTES
void copy(Words& words) {
  const bool is_upload = words.text() == "up", is_pinned = words.text() == "pinned";
  std::vector<char> pageable(words.number());
  static void* pinned = nullptr;
  if (is_pinned && !pinned) CU(cuMemHostAlloc(&pinned, 1 << 20, 0));
  void* const memory = is_pinned ? pinned : pageable.data();
  CU(is_upload ? cuMemcpyHtoDAsync(0, memory, pageable.size(), stream)
               : cuMemcpyDtoHAsync(memory, 0, pageable.size(), stream));
}

// COUNT: polls until so many polls have succeeded.
void poll(Words& words, CUresult (*query)()) {
  for (uint64_t left = words.number(1); left != 0;) {
    const CUresult result = query();
    REQUIRE(result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY);
    left -= result == CUDA_SUCCESS;
  }
}

// COUNT ROUNDS: records so many events, and then polls them all in turn.
void poll_many_events(Words& words) {
  std::vector<CUevent> events(words.number());
  for (CUevent& each : events) {
    CU(cuEventCreate(&each, 0));
    CU(cuEventRecordWithFlags(each, stream, 0));
  }
  CU(cuStreamSynchronize(stream));
  for (uint64_t rounds = words.number(); rounds != 0; --rounds) {
    for (CUevent each : events) CU(cuEventQuery(each));
  }
}

void allocate(Words&) {
  CUdeviceptr pointer = 0;
  CUmodule module = nullptr;
  CU(cuMemAlloc(&pointer, 4096));
  CU(cuModuleLoadData(&module, ""));
}

void end_capture(Words&) {
  CUgraph captured = nullptr;
  CU(cuStreamEndCapture(stream, &captured));
  CU(cuGraphInstantiate(&graph, captured, 0));
}

// COUNT STEP;STEP...
void repeat(Words& words) {
  const uint64_t count = words.number();
  const std::string steps = words.rest();
  for (uint64_t i = 0; i < count; ++i) run(steps);
}

// COUNT STEP;STEP...
void on_threads(Words& words) {
  std::vector<std::thread> threads(words.number());
  const std::string steps = words.rest();
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      CU(cuCtxSetCurrent(context));
      run(steps);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// STEP;STEP...
void in_child(Words& words) {
  const pid_t child = fork();
  if (child == 0) {
    run(words.rest());
    std::exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM));
}

void show_cupti(Words&) {
  std::ifstream maps("/proc/self/maps");
  std::set<std::string> files;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/libcupti") != std::string::npos) files.insert(line.substr(line.find('/')));
  }
  for (const std::string& file : files) std::printf("cupti: %s\n", file.c_str());
}

void* load(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  REQUIRE(library != nullptr);
  return library;
}

// LIBRARY STEP;STEP...: runs the steps under CUDA's lock, while another thread opens a library whose
// constructor waits for that lock.
void while_loading(Words& words) {
  const std::string path = words.text();
  std::shared_lock lock(fake_cuda::code_lock());
  std::thread loader([&] { load(path); });
  while (!fake_cuda::is_registering_code()) usleep(1000);
  run(words.rest());
  lock.unlock();
  loader.join();
}

// FUNCTION [ARGUMENT]: one of guest.cpp's.
void call_guest(Words& words) {
  void* const function = dlsym(guest_library, ("guest_" + words.text()).c_str());
  REQUIRE(function != nullptr);
  reinterpret_cast<void (*)(const char*)>(function)(words.text().c_str());
}

void wait_for_a_line(Words&) {
  std::puts("waiting");
  std::getchar();
}

void launch_with_opencl(Words& words) {
  static const Device device;
  device.launch(words.number());
  device.finish();
}

// BYTES [COMMUNICATOR]: the range that NCCL puts around a collective's call. That of a send or a receive has
// PEER first.
template <bool kHasPeer>
void announce_transfer([[maybe_unused]] Words& words) {
#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELDS_V1
  static const std::array<nvtxPayloadSchemaEntry_t, 3> kEntries{
      {{.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = "NCCL communicator ID"},
       {.type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE, .name = "Message size [bytes]"},
       {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT, .name = "Peer rank"}}};
  static const nvtxPayloadSchemaAttr_t kSchema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                            NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                            NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                               .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                               .entries = kEntries.data(),
                                               .numEntries = kHasPeer ? 3 : 2};
  nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const uint64_t peer = kHasPeer ? words.number() : 0, bytes = words.number();
  const std::array<uint64_t, 3> values{0xc0ffee + words.number(), bytes, peer};
  const nvtxPayloadData_t payload{nvtxPayloadSchemaRegister(domain, &kSchema), sizeof values, values.data()};
  nvtxRangePushPayload(domain, &payload, 1);
  nvtxDomainRangePop(domain);
#else
  std::puts("the headers are too old");
#endif
}

// NAME KERNEL [NANOSECONDS]: one launch inside a range.
void launch_in_range(Words& words) {
  [[maybe_unused]] const std::string name = words.text();
  Words launched("1 " + words.rest());
#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELDS_V1
  nvtxRangePushA(name.c_str());
  launch(launched);
  nvtxRangePop();
#else
  launch(launched);
#endif
}

using fake_cuda::Pace;

const std::map<std::string, void (*)(Words&)> kSteps = {
    {"init", [](Words& words) { context = use_device(words.number()); }},
    {"init_driver", [](Words&) { CU(cuInit(0)); }},
    {"route", [](Words& words) { launch_route = words.text(); }},
    {"launch", launch},
    {"launch_in_range", launch_in_range},
    {"launch_badly", launch_badly},
    {"try_launch", [](Words&) { show("launch", launch_once(nullptr, 1)); }},
    {"transfer", transfer},
    {"copy_nothing", [](Words&) { CU(cuMemcpyDtoDAsync(0, 0, 0, stream)); }},
    {"copy", copy},
    {"allocate", allocate},
    {"sync", [](Words&) { CU(cuCtxSynchronize_v2(context)); }},
    {"try_sync", [](Words&) { show("sync", cuStreamSynchronize(stream)); }},
    {"new_stream", [](Words&) { CU(cuStreamCreate(&stream, 0)); }},
    {"record_event", record_event},
    {"wait_for_event", [](Words&) { CU(cuStreamWaitEvent(stream, event, 0)); }},
    {"sync_event", [](Words&) { CU(cuEventSynchronize(event)); }},
    {"poll_event", [](Words& words) { poll(words, [] { return cuEventQuery(event); }); }},
    {"poll_stream", [](Words& words) { poll(words, [] { return cuStreamQuery(stream); }); }},
    {"poll_many_events", poll_many_events},
    {"try_poll", [](Words&) { show("poll", cuEventQuery(event)); }},
    {"host_function",
     [](Words&) {
       CU(cuLaunchHostFunc(
           stream, [](void*) {}, nullptr));
     }},
    {"recycle_stream", [](Words&) { CU(cuStreamDestroy(stream)); }},
    {"begin_capture", [](Words&) { CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL)); }},
    {"end_capture", end_capture},
    {"cuGraphLaunch", [](Words&) { CU(cuGraphLaunch(graph, stream)); }},
    {"cuGraphLaunch_ptsz", [](Words&) { CU(cuGraphLaunch_ptsz(graph, stream)); }},
    {"cuCtxDestroy", [](Words&) { CU(cuCtxDestroy(context)); }},
    {"cuDevicePrimaryCtxRelease", [](Words&) { CU(cuDevicePrimaryCtxRelease(0)); }},
    {"cuDevicePrimaryCtxReset", [](Words&) { CU(cuDevicePrimaryCtxReset(0)); }},
    {"profiler_start", [](Words&) { CU(cuProfilerStart()); }},
    {"profiler_stop", [](Words&) { CU(cuProfilerStop()); }},
    {"opencl", launch_with_opencl},
    {"nccl", announce_transfer<false>},
    {"nccl_message", announce_transfer<true>},

    {"queue_up", [](Words&) { fake_cuda::set_pace(Pace::queued); }},
    {"hang", [](Words&) { fake_cuda::set_pace(Pace::hung); }},
    {"fault", [](Words&) { fake_cuda::fault(); }},
    {"fail_fatally", [](Words&) { fake_cuda::fail_fatally(); }},
    {"drop", [](Words& words) { fake_cuda::drop_records(words.number()); }},
    {"hide_calls", [](Words& words) { fake_cuda::hide_calls(words.number() != 0); }},
    {"correlation", [](Words& words) { fake_cuda::set_next_correlation(words.number()); }},
    {"shut_down_at_exit", [](Words&) { std::atexit(fake_cuda::shut_down); }},

    {"load", [](Words& words) { guest_library = load(words.text()); }},
    {"while_loading", while_loading},
    {"guest", call_guest},
    {"show_cupti", show_cupti},
    {"repeat", repeat},
    {"threads", on_threads},
    {"fork", in_child},
    {"sleep", [](Words& words) { usleep(words.number() * 1000); }},
    {"wait", wait_for_a_line},
    {"_exit", [](Words&) { _exit(0); }},
    {"raise", [](Words& words) { std::raise(words.number()); }},
};

// A step that takes other steps takes all that follow it.
void run(const std::string& steps) {
  Words words(steps);
  const std::string name = words.text();
  const bool takes_steps = name == "repeat" || name == "threads" || name == "fork" || name == "while_loading";
  const size_t end = takes_steps ? steps.npos : steps.find(';');
  if (end != steps.npos) {
    run(steps.substr(0, end));
    run(steps.substr(end + 1));
    return;
  }
  REQUIRE(kSteps.contains(name));
  kSteps.at(name)(words);
}

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; ++i) run(argv[i]);
}
