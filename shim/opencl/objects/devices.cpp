#include "opencl/objects/devices.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "core/basics/per_process.hpp"

namespace clprof::shim::opencl {
namespace {

CLPROF_PER_PROCESS Lazy<Guarded<std::map<cl_device_id, uint32_t>>> known;

template <class Value>
Value device_info(const Driver& cl, cl_device_id device, cl_device_info what) {
  return query<Value>(cl, &Driver::clGetDeviceInfo, device, what);
}

// A sub-device counts as its root.
uint32_t ordinal_of(const Driver& cl, cl_device_id device) {
  constexpr cl_uint kMaxDevices = 256;
  std::vector<cl_device_id> all(kMaxDevices);
  cl_uint count = 0;
  const auto platform = device_info<cl_platform_id>(cl, device, CL_DEVICE_PLATFORM);
  if (!platform ||
      cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMaxDevices, all.data(), &count) != CL_SUCCESS) {
    return 0;
  }
  all.resize(std::min(count, kMaxDevices));
  for (int depth = 0; device && depth < 8; ++depth) {
    if (const auto found = std::ranges::find(all, device); found != all.end()) return found - all.begin();
    device = device_info<cl_device_id>(cl, device, CL_DEVICE_PARENT_DEVICE);
  }
  return 0;
}

}  // namespace

uint32_t device_in_log(const Driver& cl, cl_device_id device, Session& session) {
  auto& [mutex, ids] = known.get();
  if (const std::lock_guard lock(mutex); ids.contains(device)) return ids[device];

  const auto text = [&](cl_device_info what) {
    return query_text(cl, &Driver::clGetDeviceInfo, device, what);
  };
  const std::string name = text(CL_DEVICE_NAME);
  const std::string driver = text(CL_DRIVER_VERSION);
  const auto owner = device_info<cl_platform_id>(cl, device, CL_DEVICE_PLATFORM);
  const std::string platform =
      owner ? query_text(cl, &Driver::clGetPlatformInfo, owner, CL_PLATFORM_NAME) : "";
  std::string uuid;
  if (text(CL_DEVICE_EXTENSIONS).find("cl_khr_device_uuid") != std::string::npos) {
    const auto bytes = device_info<std::array<char, CL_UUID_SIZE_KHR>>(cl, device, CL_DEVICE_UUID_KHR);
    uuid.assign(bytes.begin(), bytes.end());
  }
  const log::DeviceRecord record{
      .name = name,
      .driver = driver,
      .ordinal = ordinal_of(cl, device),
      .uuid = uuid,
      .compute_units = device_info<cl_uint>(cl, device, CL_DEVICE_MAX_COMPUTE_UNITS),
      .clock_mhz = device_info<cl_uint>(cl, device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
      .memory_bytes = device_info<cl_ulong>(cl, device, CL_DEVICE_GLOBAL_MEM_SIZE),
      .max_group_size = static_cast<uint32_t>(device_info<size_t>(cl, device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      .platform = platform,
      .is_processor = (device_info<cl_device_type>(cl, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0};

  const std::lock_guard lock(mutex);
  uint32_t& id = ids[device];
  if (id == 0) id = session.define(record);
  return id;
}

}  // namespace clprof::shim::opencl
