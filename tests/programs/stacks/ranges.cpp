// An OpenCL program that uses NVIDIA's own NVTX headers, and no CUDA.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>
#include <thread>

#include "../program.hpp"

// It must come after the choice of OpenCL's version.
#include <nvtx3/nvToolsExtOpenCL.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

namespace {

nvtxEventAttributes_t event(nvtxMessageType_t type, nvtxMessageValue_t message) {
  return {.version = NVTX_VERSION,
          .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
          .messageType = type,
          .message = message};
}

void nested() {
  nvtxRangePushA("early");
  nvtxRangePop();
  nvtxRangePushA("outer");
  const Device device;
  device.launch();
  show("depth of inner", nvtxRangePushW(L"inn\u00e9r"));
  device.launch(2);
  nvtxMarkA("halfway");
  show("depth of popped", nvtxRangePop());
  device.launch();
  nvtxRangePop();
  device.launch();
  show("pop of nothing is negative", nvtxRangePop() < 0);
  device.finish();
}

void overlapping() {
  const Device device;
  const nvtxRangeId_t one = nvtxRangeStartA("one");
  device.launch();
  const nvtxRangeId_t two = nvtxRangeStartA("two");
  device.launch();
  nvtxRangeEnd(one);
  device.launch();
  std::thread([&] { nvtxRangeEnd(two); }).join();
  device.launch();
  device.finish();
}

void domains() {
  const Device device;
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  std::string text = "registered";
  const auto registered =
      event(NVTX_MESSAGE_TYPE_REGISTERED, {.registered = nvtxDomainRegisterStringA(domain, text.c_str())});
  text.assign(text.size(), 'x');
  const auto plain = event(NVTX_MESSAGE_TYPE_ASCII, {.ascii = "plain"});
  nvtxDomainRangePushEx(domain, &registered);
  nvtxRangePushEx(&plain);
  device.launch();
  nvtxDomainRangePop(domain);
  device.launch();
  nvtxRangePop();
  const nvtxRangeId_t started = nvtxDomainRangeStartEx(domain, &registered);
  device.launch();
  nvtxDomainMarkEx(domain, &plain);
  nvtxDomainRangeEnd(domain, started);
  nvtxDomainDestroy(domain);
  device.launch();
  device.finish();
}

// As XLA does, it registers far more strings than it uses.
void many_strings() {
  const Device device;
  nvtxDomainHandle_t domain = nvtxDomainCreateA("compiler");
  nvtxStringHandle_t last = nullptr;
  for (int number = 0; number < 70'000; ++number)
    last = nvtxDomainRegisterStringA(domain, ("fusion." + std::to_string(number)).c_str());
  const auto registered = event(NVTX_MESSAGE_TYPE_REGISTERED, {.registered = last});
  nvtxDomainRangePushEx(domain, &registered);
  nvtxRangePushA("epoch 7");
  device.launch();
  device.finish();
}

void xlas_domain() { show("has a handle", nvtxDomainCreateA("TSL") != nullptr); }

void threads() {
  const Device device;
  nvtxNameOsThreadA(gettid(), "conductor");
  nvtxNameClCommandQueueA(device.queue, "uploads");
  nvtxRangePushA("main");
  std::thread([&] {
    device.launch();
    nvtxRangePushA("worker");
    device.launch();
    nvtxRangePop();
  }).join();
  device.launch();
  nvtxRangePop();
  device.finish();
}

// The kernel runs in another range than the one in which it is launched. That one never ends.
void deferred() {
  const Device device;
  cl_event gate = device.user_event();
  nvtxRangePushA("launching");
  Device::launch_on(device.queue, device.first, nullptr, gate);
  nvtxRangePop();
  nvtxRangePushA("running");
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  device.launch();
  device.finish();
}

void no_device() {
  nvtxRangePushA("idle");
  nvtxMarkA("nothing");
  nvtxRangePop();
}

void careless() {
  const Device device;
  nvtxRangeEnd(12345);
  nvtxMarkA(nullptr);
  nvtxMarkEx(nullptr);
  const nvtxRangeId_t twice = nvtxRangeStartA("twice");
  nvtxRangeEnd(twice);
  nvtxRangeEnd(twice);
  nvtxRangePushA("kept");
  for (int depth = 0; depth < 1000; ++depth) nvtxRangePushA("deep");
  for (int depth = 0; depth < 1000; ++depth) nvtxRangePop();
  device.launch();
  nvtxRangePop();
  device.finish();
}

void forked() {
  nvtxRangePushA("parent");
  const pid_t child = fork();
  if (child == 0) {
    nvtxRangePop();
    nvtxRangePushA("child");
  }
  const Device device;
  device.launch();
  device.finish();
  nvtxRangePop();
  int status = 0;
  REQUIRE(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

// The first range is opened and closed as NCCL does it.
void payloads() {
#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELDS_V1
  struct Stage {
    uint8_t number;
    const char* name;
  } const stage{1, "assemble"};
  const std::array<nvtxPayloadSchemaEntry_t, 2> entries{
      {{.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT8},
       {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING}}};
  const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                    NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                       .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                       .entries = entries.data(),
                                       .numEntries = entries.size()};
  const Device device;
  nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const nvtxPayloadData_t payload{nvtxPayloadSchemaRegister(domain, &schema), sizeof stage, &stage};
  const auto init = event(NVTX_MESSAGE_TYPE_ASCII, {.ascii = "ncclCommInitRankConfig"});
  nvtxDomainRangePushEx(domain, &init);
  device.launch();
  nvtxRangePopPayload(domain, &payload, 1);
  device.launch();
  nvtxRangePushPayload(domain, &payload, 1);
  device.launch();
  nvtxDomainRangePop(domain);
  const nvtxRangeId_t started = nvtxRangeStartPayload(domain, &payload, 1);
  device.launch();
  nvtxRangeEndPayload(domain, started, nullptr, 0);
  device.launch();
  device.finish();
#else
  std::puts("the headers are too old");
#endif
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(nested), SCENARIO(overlapping), SCENARIO(domains), SCENARIO(threads),
                             SCENARIO(deferred), SCENARIO(no_device), SCENARIO(careless), SCENARIO(forked),
                             SCENARIO(payloads), SCENARIO(many_strings), SCENARIO(xlas_domain)});
}
