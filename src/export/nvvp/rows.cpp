#include "export/nvvp/rows.hpp"

#include <fmt/core.h>

namespace clprof::exports {

NvvpRows::NvvpRows(const model::Model& model, NvprofFile& file) : model_(model), file_(file) {
  for (const model::Device& device : model.devices) describe(device);
}

// Limits and compute capability stay zero: filled in, they make nvvp show a false occupancy of 0%.
void NvvpRows::describe(const model::Device& device) {
  // nvvp merges devices with the same UUID, across files too.
  const std::hash<std::string> hash;
  const std::array<uint64_t, 2> uuid{hash(device.host + device.uuid) + static_cast<int>(device.api),
                                     hash(device.label())};
  file_.devices.insert(
      {{"id", device.index},
       {"globalMemorySize", device.memory_bytes},
       {"coreClockRate", device.clock_mhz * int64_t{1000}},
       {"numMultiprocessors", device.compute_units},
       {"uuid", blob_of(uuid)},
       {"name", file_.string(model_.has_several_hosts() ? device.host + ": " + device.name : device.name)}});
  // Without threads, shared memory and registers per multiprocessor, a click on a kernel throws.
  for (const uint32_t attribute : {39, 81, 82}) {
    file_.device_attributes.insert(
        {{"flags", 1}, {"deviceId", device.index}, {"attribute", blob_of(attribute)}});
  }
}

void NvvpRows::name(Object kind, std::array<uint32_t, 3> id, const std::string& text) {
  file_.names.insert({{"objectKind", kind}, {"objectId", blob_of(id)}, {"name", file_.string(text)}});
}

uint32_t NvvpRows::pid(const model::Process& process) {
  return pid_of_process_.get(process, [&] {
    uint32_t id = process.pid;
    if (id == 0 || !pids_.insert(id).second) id = model::kAboveAnyPid + process.index;
    name(Object::process, {id}, process.title());
    for (const auto& [thread, text] : process.thread_names) name(Object::thread, {id, thread}, text);
    return id;
  });
}

NvvpRows::Place NvvpRows::place(const model::Command& command) {
  const model::Queue& queue = command.queue();
  const auto device = static_cast<uint32_t>(queue.device->index);
  const model::ApiTraits& api = model::traits(queue.device->api);
  const auto [known, is_new] =
      contexts_.try_emplace({queue.process->index, device, queue.context}, contexts_.size() + 1);
  const uint32_t context = known->second;
  if (is_new) {
    file_.contexts.insert({{"contextId", context}, {"deviceId", device}, {"computeApiKind", 1}});

    name(Object::context, {device, context},
         fmt::format("{}, pid {}",
                     api.is_known_to_nvvp ? std::to_string(queue.context) : std::string(api.title),
                     queue.process->pid));
  }

  Row& row = queues_.get(queue, [] { return Row(); });
  const std::optional<size_t> free_lane = row.lanes.place(command.start, command.end());
  const size_t lane = free_lane ? *free_lane : row.lanes.cover(command.end());
  if (lane == row.streams.size()) {
    row.streams.push_back(++streams_);
    const std::string overlap = lane > 0 ? fmt::format(" (lane {})", lane + 1) : "";
    name(Object::stream, {device, context, row.streams[lane]},
         (queue.name.empty() && api.is_known_to_nvvp ? std::to_string(queue.number) : queue.label()) +
             overlap);
  }
  return {device, context, row.streams[lane], !free_lane};
}

}  // namespace clprof::exports
