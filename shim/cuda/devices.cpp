#include "cuda/devices.hpp"

#include <map>
#include <set>
#include <utility>

#include "core/basics/hashing.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "cuda/hub.hpp"

namespace clprof::shim::cuda {
namespace {

struct Known {
  std::map<uint32_t, uint32_t> devices;
  std::map<std::array<uint32_t, 3>, uint32_t> queues;
  std::set<CUcontext> contexts;
  std::map<uintptr_t, uint32_t> handles;
};
CLPROF_PER_PROCESS Lazy<Guarded<Known>> known;

// Raising it empties every thread's recent answers.
constinit std::atomic<uint64_t> version = 1;

template <class Key>
struct Recent {
  Key key{};
  uint64_t version = 0;
  uint32_t id = 0;
};
constexpr size_t kRecent = 16;

template <class Key>
uint32_t remembered(const Key& key, size_t hash, auto&& find) {
  auto& recent = PerThread<std::array<Recent<Key>, kRecent>>::get();
  Recent<Key>& answer = recent[hash * kHashMultiplier >> 60];
  const uint64_t current = version.load(std::memory_order_relaxed);
  if (answer.version != current || answer.key != key) answer = {key, current, find()};
  return answer.id;
}

// False if the log already has it so. A queue of zero unties it.
bool tie_handle(uintptr_t handle, uint32_t queue) {
  auto& [mutex, all] = known.get();
  const std::lock_guard lock(mutex);
  return queue == 0 ? all.handles.erase(handle) != 0 : std::exchange(all.handles[handle], queue) != queue;
}

// Copies and waits may go to a stream of another context than the current one. CUPTI refuses that pair, and
// with no context it checks the handle before the driver is asked whose it is.
uint32_t look_up_queue(Session& session, const Cupti& cupti, const CUpti_CallbackData& call, CUstream stream,
                       bool per_thread) {
  const OwnCalls own;
  CUcontext context = call.context;
  uint32_t device = 0, context_id = call.contextUid, number = 0;
  const bool is_known =
      (context && cupti.cuptiGetStreamIdEx(context, stream, per_thread, &number) == CUPTI_SUCCESS) ||
      (stream && cupti.cuptiGetStreamIdEx(nullptr, stream, per_thread, &number) == CUPTI_SUCCESS &&
       driver().cuStreamGetCtx(stream, &context) == CUDA_SUCCESS &&
       cupti.cuptiGetContextId(context, &context_id) == CUPTI_SUCCESS);
  if (!is_known || cupti.cuptiGetDeviceId(context, &device) != CUPTI_SUCCESS) return 0;
  note_context(context);
  return queue_in_log(session, device, context_id, number);
}

}  // namespace

uint32_t define_device(Session& session, uint32_t ordinal, Timing timing) {
  const OwnCalls own;
  const Driver& cu = driver();
  CUdevice device = 0;
  std::array<char, 256> name{};
  CUuuid uuid{};
  size_t memory = 0;
  int driver_version = 0;
  const bool exists = cu.cuDeviceGet(&device, static_cast<int>(ordinal)) == CUDA_SUCCESS;
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    if (exists) cu.cuDeviceGetAttribute(&value, which, device);
    return static_cast<uint32_t>(value);
  };
  if (exists) cu.cuDeviceGetName(name.data(), name.size() - 1, device);
  if (exists) cu.cuDeviceTotalMem_v2(&memory, device);
  // The first version gives all MIG slices the id of their GPU.
  const auto& get_uuid = cu.cuDeviceGetUuid_v2.address() ? cu.cuDeviceGetUuid_v2 : cu.cuDeviceGetUuid;
  const bool has_uuid = exists && get_uuid(&uuid, device) == CUDA_SUCCESS;
  cu.cuDriverGetVersion(&driver_version);
  return session.define(log::DeviceRecord{
      .api = log::Api::cuda,
      .name = name.data(),
      .driver = std::to_string(driver_version / 1000) + "." + std::to_string(driver_version % 1000 / 10),
      .ordinal = ordinal,
      .uuid = std::string_view(uuid.bytes, has_uuid ? sizeof uuid.bytes : 0),
      .compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .clock_mhz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
      .memory_bytes = memory,
      .max_group_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .uses_host_clock = timing == Timing::host_clock,
      .is_coarse = timing == Timing::coarse,
      .compute_capability = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)});
}

// The driver is not called under the lock. Should two threads both define a device, the reader merges them.
uint32_t device_in_log(Session& session, uint32_t ordinal) {
  auto& [mutex, all] = known.get();
  if (const std::lock_guard lock(mutex); all.devices.contains(ordinal)) return all.devices[ordinal];
  const uint32_t id =
      define_device(session, ordinal, hub::uses_host_clock() ? Timing::host_clock : Timing::own_clock);
  const std::lock_guard lock(mutex);
  return all.devices.try_emplace(ordinal, id).first->second;
}

uint32_t device_of(Session& session, const Cupti& cupti, const CUpti_CallbackData& call) {
  return remembered(call.contextUid, call.contextUid, [&] {
    const OwnCalls own;
    uint32_t ordinal = 0;
    return call.context && cupti.cuptiGetDeviceId(call.context, &ordinal) == CUPTI_SUCCESS
               ? device_in_log(session, ordinal)
               : 0;
  });
}

uint32_t queue_in_log(Session& session, uint32_t device, uint32_t context, uint32_t stream) {
  const std::array key{device, context, stream};
  return remembered(key, stream, [&] {
    const uint32_t device_id = device_in_log(session, device);
    auto& [mutex, all] = known.get();
    const std::lock_guard lock(mutex);
    uint32_t& id = all.queues[key];
    if (id == 0)
      id = session.define(log::QueueRecord{.device = device_id, .number = stream, .context = context});
    return id;
  });
}

uint32_t queue_in_log(Session& session, const Cupti& cupti, const CUpti_CallbackData& call, CUstream stream,
                      bool per_thread) {
  const auto handle = reinterpret_cast<uintptr_t>(stream);
  return remembered(std::array<uintptr_t, 3>{handle, call.contextUid, per_thread}, handle + call.contextUid,
                    [&] {
                      const uint32_t queue = look_up_queue(session, cupti, call, stream, per_thread);
                      if (stream && tie_handle(handle, queue))
                        session.note(log::LabelRecord{.handle = handle, .queue = queue});
                      return queue;
                    });
}

void forget_stream(CUstream stream) {
  ++version;
  const auto handle = reinterpret_cast<uintptr_t>(stream);
  if (tie_handle(handle, 0)) Session::existing()->note(log::LabelRecord{.handle = handle});
}

void note_context(CUcontext context) {
  auto& [mutex, all] = known.get();
  const std::lock_guard lock(mutex);
  all.contexts.insert(context);
}

void forget_context(CUcontext context) {
  ++version;
  auto& [mutex, all] = known.get();
  const std::lock_guard lock(mutex);
  all.contexts.erase(context);
}

std::vector<CUcontext> live_contexts() {
  auto& [mutex, all] = known.get();
  const std::lock_guard lock(mutex);
  return {all.contexts.begin(), all.contexts.end()};
}

}  // namespace clprof::shim::cuda
